// A generator that yields from 50 frames down (the second argument). An optional argument scales
// the work.
#include "fiber.h"

static void *home, *fiber;
static volatile long count;
static long depth;
NOINLINE void dive(long d)
{
	if (d)
		dive(d - 1);
	else
		while (count >= 0) {
			count++;
			switch_stack(&fiber, home);
		}
	count--;
}
static void body(void)
{
	dive(depth);
}
int main(int argc, char **argv)
{
	depth = argc > 2 ? atol(argv[2]) : 50;
	fiber = new_fiber(body, 1 << 22);
	for (long i = 0, n = 3000000 * SCALE; i < n; i++)
		switch_stack(&home, fiber);
	printf("%ld\n", count);
}
