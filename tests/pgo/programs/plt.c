/* A hot loop that calls through the PLT: the code after the return must keep
 * its count, and neither rand nor its stub may appear as a call target. */
#include <stdlib.h>

int values[200];

int main(void)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < 200; i++) {
		if (i % 10)
			values[i] = rand() % 200;
		else
			values[i] = i;
	}
	return 0;
}
