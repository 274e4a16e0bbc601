// Finds the commonest of many made-up words. The profile shows that sorting is most of the work.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD_COUNT 200000
#define WORD_SIZE 6

static char words[WORD_COUNT][WORD_SIZE];

static unsigned next_random(void)
{
	static unsigned long state = 1;
	state = state * 6364136223846793005ul + 1;
	return state >> 33;
}

static void invent_word(char *word)
{
	unsigned length = 2 + next_random() % (WORD_SIZE - 2);
	for (unsigned i = 0; i < length; i++)
		word[i] = (i % 2 ? "aeiou" : "klmnp")[next_random() % 5];
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static const char *commonest_word(void)
{
	size_t best = 0, best_run = 0;
	for (size_t start = 0, end = 0; start < WORD_COUNT; start = end) {
		while (end < WORD_COUNT && compare_words(words[start], words[end]) == 0)
			end++;
		if (end - start > best_run) {
			best = start;
			best_run = end - start;
		}
	}
	return words[best];
}

int main(void)
{
	for (size_t i = 0; i < WORD_COUNT; i++)
		invent_word(words[i]);
	qsort(words, WORD_COUNT, WORD_SIZE, compare_words);
	printf("The commonest word is \"%s\".\n", commonest_word());
	return 0;
}
