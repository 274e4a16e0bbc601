// For the functions of libeverycall.so that stand in front of the C library's.
#pragma once

#include <dlfcn.h>

#define EXPORTED __attribute__((visibility("default")))

// The C library's function of that name.
#define NEXT_FUNCTION(name)                              \
	({                                               \
		static void *_Atomic next_;              \
		if (!next_)                              \
			next_ = dlsym(RTLD_NEXT, #name); \
		(__typeof__(name) *)next_;               \
	})

// Defines `name`, which calls before_NAME() with its arguments, and jumps to the function that this
// returns. That function thus sees the program's own return address and stack arguments.
#define WRAP_BY_JUMP(name)                                                \
	__asm__(".pushsection .text\n"                                    \
		".globl " #name "\n"                                      \
		".type " #name ", @function\n" #name ":\n"                \
		".cfi_startproc\n"                                        \
		".irp register, %rax, %rdi, %rsi, %rdx, %rcx, %r8, %r9\n" \
		"	push \\register\n"                                      \
		"	.cfi_adjust_cfa_offset 8\n"                             \
		".endr\n"                                                 \
		"	call before_" #name "\n"                          \
		"	mov %rax, %r11\n"                                       \
		".irp register, %r9, %r8, %rcx, %rdx, %rsi, %rdi, %rax\n" \
		"	pop \\register\n"                                       \
		"	.cfi_adjust_cfa_offset -8\n"                            \
		".endr\n"                                                 \
		"	jmp *%r11\n"                                            \
		".cfi_endproc\n"                                          \
		".size " #name ", . - " #name "\n"                        \
		".popsection\n")
