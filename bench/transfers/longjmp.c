// longjmp out of three frames. An optional argument scales the work.
#include "workload.h"

#include <setjmp.h>

static jmp_buf target;
static volatile long count, i;
NOINLINE void dive(int depth)
{
	if (depth > 0)
		dive(depth - 1);
	else if (!depth)
		_longjmp(target, 1);
	count--;
}
int main(int argc, char **argv)
{
	long n = 5000000 * SCALE;
	for (i = 0; i < n; i++)
		if (!_setjmp(target))
			dive(2);
		else
			count++;
	printf("%ld\n", count);
}
