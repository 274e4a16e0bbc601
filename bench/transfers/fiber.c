// Ping-pong between two stacks, with a hand-written switch. An optional argument scales the work.
#include "fiber.h"

static void *home, *fiber;
static long count;
static void body(void)
{
	for (;;) {
		count++;
		switch_stack(&fiber, home);
	}
}
int main(int argc, char **argv)
{
	fiber = new_fiber(body, 65536);
	for (long i = 0, n = 5000000 * SCALE; i < n; i++)
		switch_stack(&home, fiber);
	printf("%ld\n", count);
}
