// A branch that goes one way nine times in ten, for as many rounds as the argument says.
#include <stdlib.h>

static volatile int sink;

__attribute__((noinline)) void often(void)
{
	sink += 1;
}

__attribute__((noinline)) void seldom(void)
{
	sink *= 3;
}

__attribute__((noinline)) void choose(long round)
{
	if (round % 10 == 0)
		seldom();
	else
		often();
	sink ^= 1;
}

int main(int argc, char **argv)
{
	long rounds = atol(argv[argc - 1]);
	for (long i = 0; i < rounds; i++)
		choose(i);
	return 0;
}
