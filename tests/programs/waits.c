// Usage: waits spin|read. Does known work, says so, and then spins for ever or reads a byte.
#include "case.h"

LEAF(leaf, 5);
LEAF(busy, 50);

KEEP void spin(void)
{
	for (;;)
		busy();
}

int main(int argc, char **argv)
{
	char byte;
	REPEAT(100)
		leaf();
	CHECK(argc == 2 && write(1, "ready\n", 6) == 6);
	if (strcmp(argv[1], "spin") == 0)
		spin();
	return read(0, &byte, 1) < 0;
}
