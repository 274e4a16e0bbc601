// The hooks that compilers call. Each looks up its site, and appends one event to the thread's ring.
//
// The append is a restartable sequence: if a signal or a preemption interrupts it, the kernel starts
// it again, so a handler's own events never mix with it. Storing the ring's `next` commits it.
#include "recorder/state.h"

// clang-format off

.macro FUNCTION name
	.globl	\name
	.type	\name, @function
	.p2align 6
\name:
	.cfi_startproc
.endm

.macro END name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro SAVE registers:vararg
	.irp	register, \registers
	push	\register
	.cfi_adjust_cfa_offset 8
	.endr
.endm

.macro RESTORE registers:vararg
	.irp	register, \registers
	pop	\register
	.cfi_adjust_cfa_offset -8
	.endr
.endm

// Calls C code, whatever the stack's alignment. Of the registers that C may change, the hooks do
// not use these three, so only here do they need saving.
.macro CALL_C function
	SAVE	%r9, %r10, %r11, %rbp
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	and	$-16, %rsp
	call	\function
	mov	%rbp, %rsp
	.cfi_def_cfa_register %rsp
	RESTORE	%rbp, %r11, %r10, %r9
	.cfi_restore %rbp
.endm

// Gives in rax the address of the site in ecx. Takes the address of the site table in rdx.
.macro LOCATE_SITE
	add	recorder_sites_distance(%rip), %rdx
	mov	%ecx, %eax
	shl	$SITE_SHIFT, %rax
	add	%rdx, %rax
.endm

// Looks in the first slot for the key in \key. Leaves the site's number in ecx and its address in
// rax, and in rdx how its key differs, with the flags set by that.
.macro FIND_SITE key
	mov	\key, %rax
	and	$SITE_TABLE_BYTES - 4, %eax
	lea	recorder_site_table(%rip), %rdx
	mov	(%rdx,%rax), %ecx
	LOCATE_SITE
	mov	SITE_KEY(%rax), %rdx
	xor	\key, %rdx
.endm

// After FIND_SITE has failed. Goes to \found with the site in ecx, or to \done. For the compiler's
// two arguments, rdi and rsi survive. \stack_address is where the hook's return address lies.
.macro FIND_SITE_SLOWLY kind, stack_address, found, done
	rol	$2, %rdx
	cmp	$3, %rdx			// SITE_MUTED and SITE_UNPATCHED
	je	\done
	cmpb	$0, recorder_is_off(%rip)
	jne	\done
	mov	%rdi, %rdx
	mov	%rsi, %rcx
	mov	%rbp, %r8
	lea	\stack_address, %rax
	SAVE	%rdi, %rsi
	mov	$\kind, %edi
	mov	%rax, %rsi
	CALL_C	recorder_find_site
	RESTORE	%rsi, %rdi
	mov	%eax, %ecx
	test	%eax, %eax
	jnz	\found
	jmp	\done
.endm

// Gives the thread's ring in r8 and its next event in rdi. Changes rax and rdx.
.macro BEGIN_SEQUENCE name
.L\name\()_retry:
	mov	recorder_thread@gottpoff(%rip), %rax
	mov	recorder_process(%rip), %edx
	cmp	%fs:THREAD_TICKET(%rax), %edx
	jne	.L\name\()_slow
	mov	%fs:THREAD_RSEQ(%rax), %rdx
	mov	%fs:THREAD_RING(%rax), %r8
	lea	.L\name\()_sequence(%rip), %rax
	mov	%rax, (%rdx)
.L\name\()_start:
	mov	RING_NEXT(%r8), %rdi
.endm

// Ends a sequence with an event of the tag in ecx and the value in \value; a text or a value has r9d
// in place of a time.
.macro COMMIT_EVENT name, value, is_untimed=0
	prefetchw PREFETCH_DISTANCE(%rdi)
	mov	\value, (%rdi)
.if \is_untimed
	mov	%r9d, EVENT_TIME_LOW(%rdi)
.else
	rdtsc
	mov	%dx, EVENT_TIME_HIGH(%rdi)
	mov	%eax, EVENT_TIME_LOW(%rdi)
.endif
	mov	%ecx, EVENT_TAG(%rdi)
	add	$EVENT_SIZE, %rdi
	mov	%rdi, RING_NEXT(%r8)
.L\name\()_done:
.endm

// Appends the tag in ecx with the value in rsi. Changes rax, rdx, rdi and r8, and on the slow way rcx
// and rsi too.
.macro APPEND name, is_untimed=0
	BEGIN_SEQUENCE \name
	cmp	RING_LIMIT(%r8), %rdi
	jae	.L\name\()_slow
	COMMIT_EVENT \name, %rsi, \is_untimed
.endm

// The rest of a sequence, which lies after the function's return. Its slow way follows, and is also
// the way to restart it unless it can just be tried again.
.macro RESTART_SEQUENCE name, can_retry=1
	.pushsection .data.rel.ro
	.p2align 5
.L\name\()_sequence:				// struct rseq_cs
	.long	0, 0
	.quad	.L\name\()_start, .L\name\()_done - .L\name\()_start, .L\name\()_restart
	.popsection

	.byte	0x0f, 0xb9, 0x3d		// ud1, which makes an instruction of the signature
	.long	RSEQ_SIGNATURE
.L\name\()_restart:
.if \can_retry
	jmp	.L\name\()_retry
.endif
.L\name\()_slow:
.endm

.macro APPEND_SLOWLY name
	RESTART_SEQUENCE \name
	mov	%ecx, %edi
	mov	%r9d, %edx
	CALL_C	recorder_append_slowly
	jmp	.L\name\()_done
.endm

	.text

// void __cyg_profile_func_enter(void *function, void *call_site), keyed by its return address.
FUNCTION __cyg_profile_func_enter
	mov	(%rsp), %r8
	FIND_SITE %r8
	jnz	2f
	cmp	SITE_FUNCTION(%rax), %rdi
	jne	2f
1:	mov	%rsp, %rsi
	APPEND	enter
	ret
2:	FIND_SITE_SLOWLY SITE_HOOK_ENTER_KIND, (%rsp), 1b, .Lenter_done
	APPEND_SLOWLY enter
END __cyg_profile_func_enter

// Its counterpart is keyed by the function, since compilers also jump to it.
FUNCTION __cyg_profile_func_exit
	FIND_SITE %rdi
	jnz	2f
1:	xor	%eax, %eax
	cmp	%rsi, (%rsp)			// After a jump, the return address is the call site.
	setne	%al
	lea	(%rsp,%rax), %rsi
	APPEND	exit
	ret
2:	FIND_SITE_SLOWLY SITE_HOOK_EXIT_KIND, (%rsp), 1b, .Lexit_done
	APPEND_SLOWLY exit
END __cyg_profile_func_exit

// The next two hooks save six registers. With r9 under those, the program's integer registers are
// at these offsets, in the order of their words.
#define SAVED_WORDS 8, 16, 24, 32, 0, -8, 40, 24
#define SAVED_RETURN_ADDRESS 48
#define SAVED_STACK_ADDRESS 56

	.pushsection .rodata
saved_words:
	.byte	SAVED_WORDS
	.popsection

// Lets C append the values of the site in ecx. Keeps rcx, and the registers that the hook has not
// saved.
	.type	append_values_slowly, @function
append_values_slowly:
	.cfi_startproc
	lea	8(%rsp), %rdx
	SAVE	%rcx
	sub	$8 * CALL_WORDS, %rsp		// A struct call_registers.
	.cfi_adjust_cfa_offset 8 * CALL_WORDS
	.set	word, WORD_ARGUMENTS
	.irp	offset, SAVED_WORDS
.if \offset < 0
	mov	%r9, 8 * word(%rsp)
.else
	mov	\offset(%rdx), %rax
	mov	%rax, 8 * word(%rsp)
.endif
	.set	word, word + 1
	.endr
	.irp	number, 0, 1, 2, 3, 4, 5, 6, 7
	movq	%xmm\number, 8 * (WORD_VECTORS + \number)(%rsp)
	.endr
	lea	SAVED_STACK_ADDRESS(%rdx), %rax
	mov	%rax, 8 * WORD_STACK(%rsp)
	mov	%ecx, %edi
	mov	%rsp, %rsi
	CALL_C	recorder_record_values
	add	$8 * CALL_WORDS, %rsp
	.cfi_adjust_cfa_offset -8 * CALL_WORDS
	RESTORE	%rcx
	ret
END append_values_slowly

// Appends the values that the plain words in esi name, and then the event of the site in ecx.
.macro APPEND_WITH_VALUES name
	BEGIN_SEQUENCE \name
	lea	MOST_PLAIN_WORDS * EVENT_SIZE(%rdi), %rax
	cmp	RING_LIMIT(%r8), %rax
	jae	.L\name\()_slow
	mov	%r9, -8(%rsp)			// Signal handlers leave the red zone alone.
	lea	saved_words - 1(%rip), %rdx
0:	mov	%esi, %eax
	and	$(1 << PLAIN_WORD_BITS) - 1, %eax
	movsbq	(%rdx,%rax), %rax
	mov	(%rsp,%rax), %rax
	mov	%rax, (%rdi)
	mov	%ecx, EVENT_TIME_LOW(%rdi)
	movl	$RECORD_VALUE_TAG, EVENT_TAG(%rdi)
	add	$EVENT_SIZE, %rdi
	shr	$PLAIN_WORD_BITS, %esi
	jnz	0b
	lea	SAVED_STACK_ADDRESS(%rsp), %rax
	COMMIT_EVENT \name, %rax
.endm

.macro RESTORE_AND_RETURN
	.cfi_remember_state
	RESTORE	%r8, %rdi, %rsi, %rdx, %rcx, %rax
	ret
	.cfi_restore_state
.endm

// These run before the prologue and after the epilogue, with arguments or results in registers.
.macro BARE_HOOK name, kind
FUNCTION \name
	SAVE	%rax, %rcx, %rdx, %rsi, %rdi, %r8
	mov	SAVED_RETURN_ADDRESS(%rsp), %r8
	FIND_SITE %r8
	jnz	2f
1:	lea	SAVED_STACK_ADDRESS(%rsp), %rsi
	APPEND	\name
	RESTORE_AND_RETURN

2:	movabs	$1 << SITE_HAS_VALUES_BIT, %rsi
	cmp	%rsi, %rdx
	jne	4f
3:	movzwl	SITE_PLAIN_WORDS(%rax), %esi
	test	%esi, %esi
	jz	.L\name\()_values_slow
	APPEND_WITH_VALUES \name\()_values
	RESTORE_AND_RETURN
	RESTART_SEQUENCE \name\()_values, can_retry=0
	call	append_values_slowly
	jmp	1b

4:	FIND_SITE_SLOWLY \kind, SAVED_RETURN_ADDRESS(%rsp), 5f, .L\name\()_done
5:	lea	recorder_site_table(%rip), %rdx
	LOCATE_SITE
	btq	$SITE_HAS_VALUES_BIT, SITE_KEY(%rax)
	jc	3b
	jmp	1b
	APPEND_SLOWLY \name
END \name
.endm

BARE_HOOK __fentry__, SITE_ENTER_KIND
BARE_HOOK __return__, SITE_EXIT_KIND

.macro APPEND_FUNCTION name, is_untimed
	.hidden	\name
FUNCTION \name
	mov	%edi, %ecx
	mov	%edx, %r9d
	APPEND	\name, \is_untimed
	ret
	APPEND_SLOWLY \name
END \name
.endm

APPEND_FUNCTION recorder_append, 0
APPEND_FUNCTION recorder_append_untimed, 1

	.section .note.GNU-stack, "", @progbits
