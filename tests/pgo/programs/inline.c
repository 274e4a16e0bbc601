/* Two levels of inlining, one callee inlined twice on one line, an unrolled
 * loop (duplication factor), code that never runs and a function never called. */
static volatile int sink;
int table[64];

static inline int clamp(int v)
{
	if (v > 40)
		return sink + 40;
	return v + sink;
}

static inline int blend(int a, int b)
{
	return clamp(a) + clamp(b);
}

__attribute__((noinline)) void never_called(void)
{
	sink = -1;
}

__attribute__((noinline)) int unrolled(int n)
{
	int total = 0;
#pragma clang loop unroll_count(4) vectorize(disable)
	for (int i = 0; i < n; i++)
		total += table[i] ^ sink;
	return total;
}

int main(int argc, char **argv)
{
	(void)argv;
	int total = 0;
#pragma clang loop unroll(disable)
	for (int i = 0; i < 100; i++) {
		total += blend(i, 100 - i);
		if (sink == 12345)
			never_called();
	}
	sink = total + unrolled(41 + argc);
	return 0;
}
