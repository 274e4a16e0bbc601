// A switch of stacks, written by hand as in most coroutine libraries.
#pragma once

#include "workload.h"

void switch_stack(void **save, void *load);
__asm__(".text\n"
	".globl switch_stack\n"
	".type switch_stack, @function\n"
	"switch_stack:\n"
	"	push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
	"	mov %rsp, (%rdi); mov %rsi, %rsp\n"
	"	pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n"
	".size switch_stack, . - switch_stack");

static void *new_fiber(void (*body)(void), size_t size)
{
	void **top = (void **)((char *)malloc(size) + size);
	top[-2] = body;
	return top - 8;
}
