// Runs aside() on a stack that is a local array of main(), in the way that its argument names.
#define _GNU_SOURCE
#include <signal.h>
#include <ucontext.h>

#define KEEP __attribute__((noipa))
#define STACK_SIZE 65536
#define ROUNDS 5

static ucontext_t home, fiber;
static void *home_stack, *fiber_stack;
static volatile char way;

// Saves the registers that a callee keeps, and goes on where the other stack left off.
void switch_stacks(void **from, void *to);
__asm__(".globl switch_stacks\n"
	".type switch_stacks, @function\n"
	"switch_stacks:\n"
	".irp register, %rbx, %rbp, %r12, %r13, %r14, %r15\n push \\register\n .endr\n"
	"mov %rsp, (%rdi)\n"
	"mov %rsi, %rsp\n"
	".irp register, %r15, %r14, %r13, %r12, %rbp, %rbx\n pop \\register\n .endr\n"
	"ret\n"
	".size switch_stacks, . - switch_stacks\n");

KEEP void work(void)
{
}

KEEP void aside(int signal)
{
	(void)signal;
}

KEEP void fiber_body(void)
{
	for (;;) {
		aside(0);
		way == 'c' ? (void)swapcontext(&fiber, &home)
			   : switch_stacks(&fiber_stack, home_stack);
	}
}

KEEP void scheduler(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		if (way == 's')
			raise(SIGUSR1);
		else
			way == 'c' ? (void)swapcontext(&home, &fiber)
				   : switch_stacks(&home_stack, fiber_stack);
		work();
	}
}

int main(int argc, char **argv)
{
	_Alignas(16) void *stack[STACK_SIZE / sizeof(void *)], **top = (void **)(&stack + 1);
	way = *argv[argc - 1];
	if (way == 's') {
		sigaltstack(&(stack_t){ stack, 0, STACK_SIZE }, 0);
		sigaction(SIGUSR1,
			  &(struct sigaction){ .sa_handler = aside, .sa_flags = SA_ONSTACK }, 0);
	} else if (way == 'c') {
		getcontext(&fiber);
		fiber.uc_stack = (stack_t){ stack, 0, STACK_SIZE };
		makecontext(&fiber, fiber_body, 0);
	} else {
		top[-2] = (void *)fiber_body;
		fiber_stack = top - 8;
	}
	scheduler();
}
