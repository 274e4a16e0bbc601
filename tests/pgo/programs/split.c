/* Built with GCC, this yields .cold, .part and .constprop symbols. */
#include <stdlib.h>

static volatile int sink;

__attribute__((cold, noinline)) void complain(int v)
{
	sink = v;
}

__attribute__((noinline, noclone)) int has_cold_part(int v)
{
	if (v % 25 == 0) {
		complain(v);
		complain(v + 1);
		return sink * 3;
	}
	return v + sink;
}

__attribute__((noinline)) static int scaled(int v, int factor)
{
	return v * factor + sink;
}

int guarded(int v)
{
	if (__builtin_expect(v & 3, 1))
		return v;
	sink += rand();
	sink ^= rand();
	sink -= rand();
	sink |= rand();
	sink += rand();
	sink ^= rand();
	sink -= rand();
	sink &= rand();
	return sink;
}

__attribute__((noinline)) void step(int i)
{
	sink = has_cold_part(i);
	sink = scaled(i, 7);
	sink = guarded(i);
	sink = guarded(i + 1);
}

int main(void)
{
	for (int i = 0; i < 50; i++)
		step(i);
	return 0;
}
