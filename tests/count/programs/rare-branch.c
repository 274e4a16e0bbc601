// A function with an inlined call, and with a branch that only an argument takes.
#include <stdio.h>

volatile int sink;

static inline int multiply(int factor)
{
	return sink * factor;
}

__attribute__((noinline)) int work(int count, int is_rare)
{
	int sum = 0;
	if (is_rare)
		fprintf(stderr, "%.0d", sum);
	for (int i = 0; i < count; i++)
		sum += multiply(i);
	return sum;
}

int main(int count, char **words)
{
	(void)words;
	for (int i = 0; i < 1000; i++)
		sink = work(100, count > 1);
}
