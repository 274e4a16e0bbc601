// Usage: threads COUNT. Starts that many short threads, four at a time, and prints its peak memory.
#include "case.h"

#include <pthread.h>
#include <sys/resource.h>

LEAF(leaf, 5);

KEEP void *worker(void *calls)
{
	REPEAT((long)calls)
		leaf();
	return NULL;
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	for (long started = 0; started < strtol(argv[1], NULL, 10); started += 4) {
		pthread_t threads[4];
		for (long i = 0; i < 4; i++)
			CHECK(pthread_create(&threads[i], NULL, worker, (void *)(10 * (i + 1))) ==
			      0);
		for (long i = 0; i < 4; i++)
			CHECK(pthread_join(threads[i], NULL) == 0);
	}
	struct rusage usage;
	CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
	printf("%ld\n", usage.ru_maxrss);
	return 0;
}
