// Makes about as many calls as its argument says, in frames of uneven length.
#include <stdlib.h>

#define SEPARATE __attribute__((noinline))

static volatile unsigned state = 1;
static long calls;

SEPARATE static void step(void)
{
	state = state * 1664525 + 1013904223;
	calls++;
}

SEPARATE static void visit(int depth)
{
	calls++;
	step();
	for (unsigned children = depth ? 1 + (state >> 30) : 0; children; children--)
		visit(depth - 1);
}

SEPARATE static void frame(void)
{
	calls++;
	visit(7);
}

int main(int count, char **words)
{
	for (long wanted = count > 1 ? atol(words[1]) : 0; calls < wanted;)
		frame();
	return 0;
}
