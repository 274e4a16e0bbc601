// Tells the collector where a fiber's stack lies. Without that, it has to guess from distances.
#include "recorder/state.h"

#include <dlfcn.h>
#include <ucontext.h>

// Returns the C library's function.
__attribute__((used)) static void *announce_stack(const ucontext_t *context)
{
	static void *_Atomic next;
	if (!recorder_is_off) {
		recorder_append(RECORD_STACK_LOW, (uint64_t)context->uc_stack.ss_sp);
		recorder_append(RECORD_STACK_HIGH,
				(uint64_t)context->uc_stack.ss_sp + context->uc_stack.ss_size);
	}
	if (!next)
		next = dlsym(RTLD_NEXT, "makecontext");
	return next;
}

// It takes any number of integer arguments, so it must be left by a jump.
__asm__(".pushsection .text\n"
	".globl makecontext\n"
	".type makecontext, @function\n"
	"makecontext:\n"
	".cfi_startproc\n"
	".irp register, %rax, %rdi, %rsi, %rdx, %rcx, %r8, %r9\n"
	"	push \\register\n"
	"	.cfi_adjust_cfa_offset 8\n"
	".endr\n"
	"	call announce_stack\n"
	"	mov %rax, %r11\n"
	".irp register, %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rax\n"
	"	pop \\register\n"
	"	.cfi_adjust_cfa_offset -8\n"
	".endr\n"
	"	jmp *%r11\n"
	".cfi_endproc\n"
	".size makecontext, . - makecontext\n"
	".popsection\n");
