/* Indirect calls with a 60/30/10 split, a jump table, and a callback that is
 * entered only from the C library. */
#include <stdlib.h>

static volatile int sink;

__attribute__((noinline)) static int often(int v)
{
	return v + 1;
}
__attribute__((noinline)) static int sometimes(int v)
{
	return v * 3;
}
__attribute__((noinline)) static int rarely(int v)
{
	return v ^ 5;
}

int (*volatile handlers[3])(int) = { often, sometimes, rarely };

static int by_value(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

__attribute__((noinline)) void dispatch(int op)
{
	switch (op) {
	case 0:
		sink += 2;
		break;
	case 1:
		sink *= 3;
		break;
	case 2:
		sink ^= 9;
		break;
	case 3:
		sink -= 7;
		break;
	case 4:
		sink >>= 1;
		break;
	}
}

int main(void)
{
	int keys[8] = { 5, 2, 7, 1, 8, 3, 6, 4 };
#pragma clang loop unroll(disable)
	for (int i = 0; i < 100; i++) {
		int digit = i % 10;
		sink = handlers[(digit >= 6) + (digit >= 9)](i);
		dispatch(i % 5);
	}
	qsort(keys, 8, sizeof *keys, by_value);
	return keys[0] - 1;
}
