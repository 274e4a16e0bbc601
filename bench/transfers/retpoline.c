// Indirect calls through a retpoline (GCC). An optional argument scales the work.
#include "workload.h"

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
