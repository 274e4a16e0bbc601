// Usage: busy THREADS ROUNDS. Each thread formats, sorts and parses numbers, in constant memory.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
	WORDS = 2000,
	WORD_SIZE = 12,
	MOST_THREADS = 64
};

static int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void *work(void *rounds)
{
	char words[WORDS][WORD_SIZE];
	unsigned long random = 1, sum = 0;
	for (long round = 0; round < (long)rounds; round++) {
		for (int i = 0; i < WORDS; i++)
			snprintf(words[i], WORD_SIZE, "%lu", random = random * 48271 % 2147483647);
		qsort(words, WORDS, WORD_SIZE, compare);
		sum += strtoul(words[0], NULL, 10);
	}
	return (void *)sum;
}

int main(int argc, char **argv)
{
	pthread_t threads[MOST_THREADS];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > MOST_THREADS)
		return 2;
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, (void *)strtol(argv[2], NULL, 10));
	for (long i = 0; i < count; i++) {
		void *sum;
		pthread_join(threads[i], &sum);
		printf("%lu\n", (unsigned long)sum);
	}
	return 0;
}
