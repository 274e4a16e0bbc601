// Indirect calls through a retpoline (GCC). An optional argument scales the work.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define SCALE (argc > 1 ? atof(argv[1]) : 1.0)
static unsigned f0(unsigned x)
{
	return x * 3;
}
static unsigned f1(unsigned x)
{
	return x + 7;
}
static unsigned (*volatile table[])(unsigned) = { f0, f1 };
__attribute__((indirect_branch("thunk"))) int main(int argc, char **argv)
{
	unsigned sum = 0;
	for (long i = 0, n = 10000000 * SCALE; i < n; i++)
		sum = table[i & 1](sum);
	printf("%u\n", sum);
}
