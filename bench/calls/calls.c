// Ten calls to tiny functions per round, for two million rounds or as many as the argument says.
// Prints this thread's CPU nanoseconds per call.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FUNCTION(name, result)                                     \
	__attribute__((noinline)) unsigned name(unsigned x)        \
	{                                                          \
		x = (result);                                      \
		__asm__ volatile("" : "+r"(x)); /* no tail call */ \
		return x;                                          \
	}

FUNCTION(leaf_a, x * 3 + 1)
FUNCTION(leaf_b, x ^ x >> 7)
FUNCTION(leaf_c, x + 0x9e37)
FUNCTION(leaf_d, x ^ x << 5)
FUNCTION(inner, leaf_d(leaf_c(x)))
FUNCTION(first, leaf_b(leaf_a(x)))
FUNCTION(second, leaf_a(inner(leaf_b(x))))
FUNCTION(top, second(first(x)))

enum {
	rounds = 2000000
};

int main(void)
{
	struct timespec start, end;
	unsigned x = 1;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long round = 0; round < rounds; round++)
		x = top(x);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	double ns = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
	printf("%.2f\n", ns / (rounds * 10.0));
}
