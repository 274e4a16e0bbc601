/* Direct, mutual and indirect tail calls, a tail call into the PLT, and a loop
 * whose header is its function's first instruction. */
#include <stdlib.h>

static volatile int sink;
int odd(int n);

__attribute__((noinline)) int even(int n)
{
	if (n == 0)
		return 1;
	return odd(n - 1);
}

__attribute__((noinline)) int odd(int n)
{
	if (n == 0)
		return 0;
	return even(n - 1);
}

int (*volatile target)(int) = even;

__attribute__((noinline)) int through_pointer(int n)
{
	return target(n);
}
__attribute__((noinline)) int to_library(void)
{
	return rand();
}

__attribute__((noinline)) void loop_at_entry(void)
{
	do
		sink++;
	while (sink & 7);
}

int main(void)
{
#pragma clang loop unroll(disable)
	for (int i = 0; i < 10; i++) {
		sink = through_pointer(i);
		sink = to_library() & 0;
		loop_at_entry();
	}
	return 0;
}
