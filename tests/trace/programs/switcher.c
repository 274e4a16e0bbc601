// Fibers on neighbouring stacks that nobody announces, as coroutine libraries make them.
#include <stdlib.h>

#define KEEP __attribute__((noinline))
#define FIBERS 3
#define STACK_SIZE (32 << 10)

// Saves the callee-saved registers and the stack pointer, and loads another's.
void switch_stacks(void **from, void *to);
__asm__(".text; switch_stacks: .irp r, %rbx, %rbp, %r12, %r13, %r14, %r15; push \\r; .endr;"
	"mov %rsp, (%rdi); mov %rsi, %rsp;"
	".irp r, %r15, %r14, %r13, %r12, %rbp, %rbx; pop \\r; .endr; ret");

static void *pointers[FIBERS + 1];
static volatile int running = FIBERS, turns;

KEEP void yield(void)
{
	int from = running;
	running = ++turns < 30 ? (from + 1) % FIBERS : FIBERS;
	switch_stacks(&pointers[from], pointers[running]);
	__asm__ volatile("");
}

KEEP void step(void)
{
	yield();
	__asm__ volatile("");
}

KEEP void run(void)
{
	for (;;)
		step();
}

int main(void)
{
	char *stacks = calloc(FIBERS, STACK_SIZE);
	for (int i = 0; i < FIBERS; i++) {
		void **top = (void **)(stacks + (i + 1) * STACK_SIZE) - 2;
		*top = run;
		pointers[i] = top - 6;
	}
	yield();
	return turns != 30;
}
