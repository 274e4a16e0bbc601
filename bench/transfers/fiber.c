// Ping-pong between two stacks, with a hand-written switch. An optional argument scales the work.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define SCALE (argc > 1 ? atof(argv[1]) : 1.0)
void switch_stack(void **save, void *load);
__asm__(".text\n.globl switch_stack\n.type switch_stack,@function\nswitch_stack: push %rbp; push "
	"%rbx; push %r12; push %r13; push %r14; push %r15\n"
	"mov %rsp,(%rdi); mov %rsi,%rsp; pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop "
	"%rbp; ret\n.size switch_stack,.-switch_stack");
static void *new_fiber(void (*body)(void), size_t size)
{
	void **top = (void **)((char *)malloc(size) + size);
	top[-2] = body;
	return top - 8;
}
static void *home, *fiber;
static long count;
static void body(void)
{
	for (;;) {
		count++;
		switch_stack(&fiber, home);
	}
}
int main(int argc, char **argv)
{
	fiber = new_fiber(body, 65536);
	for (long i = 0, n = 5000000 * SCALE; i < n; i++)
		switch_stack(&home, fiber);
	printf("%ld\n", count);
}
