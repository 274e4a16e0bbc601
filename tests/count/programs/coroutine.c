// A coroutine that yields inside `step`, and a driver that works between its turns.
#include "case.h"

#include <ucontext.h>

LEAF(before_yield, 10);
LEAF(after_yield, 100);
LEAF(between, 1000);
LEAF(outside, 7);

static ucontext_t driver, coroutine;

KEEP void step(void)
{
	before_yield();
	swapcontext(&coroutine, &driver);
	after_yield();
	NOPS(1);
}

KEEP void body(void)
{
	REPEAT(3) {
		outside();
		step();
	}
}

int main(void)
{
	static char stack[1 << 16];
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) };
	coroutine.uc_link = &driver;
	makecontext(&coroutine, body, 0);
	REPEAT(4) {
		swapcontext(&driver, &coroutine);
		between();
	}
	return 0;
}
