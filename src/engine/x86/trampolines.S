// The engine's C code is built without vector registers, so only general registers are swapped
// here. A thread's engine stack ends where its struct thread begins, with the program's registers.
#include "channel/slot.h"
#include "channel/trace.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include <asm/errno.h>
#include <asm/unistd.h>

	.intel_syntax noprefix
	.section .note.GNU-stack, "", @progbits
	.text

#define FLAGS_UNFIT_FOR_C 0x40400 // Alignment check and direction.

.macro GLOBAL name
	.globl \name
	.hidden \name
\name:
.endm

// In the order of their encodings. rsp has a place, but is moved separately.
.macro EACH_REGISTER action
	.set place, 0
	.irp register, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
	.if place != 32
	\action \register
	.endif
	.set place, place + 8
	.endr
.endm

.macro SAVE register
	mov [rsp + place], \register
.endm

.macro RESTORE register
	mov \register, [rsp + place]
.endm

// ---- Between translated code and the engine

GLOBAL trampoline_enter_after_gather
	mov gs:[SLOT_SAVED], rsp
	mov rsp, gs:[SLOT_THREAD]
	call trampoline_reclaim_vectors
	mov rsp, gs:[SLOT_SAVED]
	jmp trampoline_enter_total_parked

GLOBAL trampoline_enter
	vmovq gs:[SLOT_TOTAL], xmm15
GLOBAL trampoline_enter_total_parked
	mov gs:[SLOT_RESUME], rsp
	mov rsp, gs:[SLOT_THREAD]
	pushfq
	pop qword ptr [rsp + CPU_FLAGS]
	mov gs:[SLOT_TARGET], r11	// The scratch register, in case this is an indirect branch.
	cmp byte ptr [rip + mode], MEASURE_SIMULATION
	jne 1f
	mov gs:[SLOT_TARGET], r9
	mov gs:[SLOT_CLOCK], r11
	mov r9, gs:[SLOT_RESERVED]
	mov r10, gs:[SLOT_RESERVED + 8]
1:	mov r11, gs:[SLOT_RESERVED + 16]
	EACH_REGISTER SAVE
	mov rax, gs:[SLOT_RESUME]
	mov [rsp + CPU_STACK], rax
	mov rax, [rsp + CPU_FLAGS]
	test eax, FLAGS_UNFIT_FOR_C
	jz dispatch
	push 0
	popfq
dispatch:
	mov rdi, rsp
	call dispatch_arrival
	mov gs:[SLOT_RESUME], rax
GLOBAL trampoline_leave_start
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	jne trampoline_recheck
	mov eax, 1
	vmovq xmm15, gs:[SLOT_TOTAL]
	vpinsrq xmm15, xmm15, rax, 1
	EACH_REGISTER RESTORE
	mov gs:[SLOT_RESERVED + 16], r11
	cmp byte ptr [rip + mode], MEASURE_SIMULATION
	jne 1f
	mov gs:[SLOT_RESERVED], r9
	mov gs:[SLOT_RESERVED + 8], r10
	mov r11, gs:[SLOT_CLOCK]
1:	push qword ptr [rsp + CPU_FLAGS]
	popfq
	mov rsp, [rsp + CPU_STACK]
	jmp gs:[SLOT_RESUME]
GLOBAL trampoline_leave_end

GLOBAL trampoline_run
GLOBAL trampoline_recheck
	mov rsp, gs:[SLOT_THREAD]
	mov dword ptr gs:[SLOT_EXIT], EXIT_RECHECK
	push 0
	popfq
	jmp dispatch

// ---- Helpers of translated code. Each starts with the program's rcx in the first spill cell.

.macro RESTORE_FLAGS_AND_REGISTERS
	mov rax, gs:[SLOT_SAVED + 16]
	add al, 127			// Sets the overflow flag if al is 1.
	sahf
	mov rax, gs:[SLOT_SAVED]
	mov rdx, gs:[SLOT_SAVED + 8]
	mov rcx, gs:[SLOT_SPILL]
.endm

GLOBAL trampoline_translated_start

#include "engine/x86/return_trampolines.inc"
#include "engine/x86/miss_trampoline.inc"

// Reached by a return, so rcx is the program's already.
GLOBAL trampoline_landing_lost
	vmovq [rsp - 8], xmm14
	mov dword ptr gs:[SLOT_EXIT], EXIT_LANDING_LOST
	jmp trampoline_enter

// The last three pushes make a struct string_registers. The direction flag may be set: the
// simulators use no string instruction.
GLOBAL trampoline_simulate_pattern
	mov gs:[SLOT_SAVED], rsp
	mov rsp, gs:[SLOT_THREAD]
	.irp register, rax, rdx, r8, rdi, rsi, rcx
	push \register
	.endr
	mov gs:[SLOT_CLOCK], r11
	mov rdi, gs:[SLOT_ADDRESS]
	mov rsi, rsp
	pushfq
	pop rdx
	call patterns_simulate
	mov r10, rax
	mov r11, gs:[SLOT_CLOCK]
	.irp register, rcx, rsi, rdi, r8, rdx, rax
	pop \register
	.endr
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 2f
	call trampoline_step_again
2:	mov rsp, gs:[SLOT_SAVED]
	jmp r10

GLOBAL trampoline_step_again
	ud2
	ret

#include "engine/x86/timeline_trampolines.inc"

// The next two are called, on the engine's stack, and keep all general registers and flags.

// Gives registers 14 and 15 their values of the program, no wider than those are: a wide load
// would mark the upper halves as used, which slows SSE code on some processors.
GLOBAL trampoline_lend_vectors
	pushfq
	push rax
	xor eax, eax
	.irp offset, 16, 24, 32, 40, 48, 56
	or rax, gs:[SLOT_BORROWED + \offset]
	or rax, gs:[SLOT_BORROWED + 64 + \offset]
	.endr
	vmovdqa xmm14, gs:[SLOT_BORROWED]
	vmovdqa xmm15, gs:[SLOT_BORROWED + 64]
	jz 1f
	vmovdqa ymm14, gs:[SLOT_BORROWED]
	vmovdqa ymm15, gs:[SLOT_BORROWED + 64]
	cmp byte ptr [rip + host_has_avx512], 0
	je 1f
	vmovdqa64 zmm14, gs:[SLOT_BORROWED]
	vmovdqa64 zmm15, gs:[SLOT_BORROWED + 64]
1:	pop rax
	popfq
	ret

GLOBAL trampoline_reclaim_vectors
	pushfq
	vmovdqa gs:[SLOT_BORROWED], ymm14
	vmovdqa gs:[SLOT_BORROWED + 64], ymm15
	cmp byte ptr [rip + host_has_avx512], 0
	je 1f
	vmovdqa64 gs:[SLOT_BORROWED], zmm14
	vmovdqa64 gs:[SLOT_BORROWED + 64], zmm15
1:	popfq
	ret

#include "engine/x86/call_stack_trampolines.inc"
#include "engine/x86/heap_trampolines.inc"

GLOBAL trampoline_translated_end

// ---- System calls

.macro LOAD_ARGUMENTS a, b, c, d, e, f
	mov rax, rdi
	mov r11, rsi
	mov \a, [r11]
	mov \b, [r11 + 8]
	mov \c, [r11 + 16]
	mov \d, [r11 + 24]
	mov \e, [r11 + 32]
	mov \f, [r11 + 40]
.endm

// A signal between the test and the call must not leave the thread blocked in the kernel. The
// handler moves it on from there, as it does when the kernel rewinds to restart the call.
.macro GUARDED name, instruction:vararg
GLOBAL \name\()_start
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	jne trampoline_syscall_restart
	\instruction
GLOBAL \name\()_end
.endm

GLOBAL trampoline_syscall
	push rbx
	push rbp
	LOAD_ARGUMENTS rdi, rsi, rdx, r10, r8, r9
	GUARDED trampoline_syscall, syscall
syscall_done:
	pop rbp
	pop rbx
	ret

GLOBAL trampoline_int80
	push rbx
	push rbp
	LOAD_ARGUMENTS rbx, rcx, rdx, rsi, rdi, rbp
	GUARDED trampoline_int80, int 0x80
	jmp syscall_done

GLOBAL trampoline_syscall_restart
	mov rax, SYSCALL_RESTART
	jmp syscall_done

GLOBAL trampoline_clone
	push rbx
	mov rbx, rdx
	LOAD_ARGUMENTS rdi, rsi, rdx, r10, r8, r9
	syscall
	test rax, rax
	jz 1f
	pop rbx
	ret
1:	mov rdi, rbx
	call thread_start

GLOBAL trampoline_exit_thread
	mov dword ptr [rsi], 0
	mov eax, __NR_exit
	syscall

GLOBAL trampoline_signal_return
	mov eax, __NR_rt_sigreturn
	syscall

// ---- The program's memory and vector state

.macro SPLIT_COMPONENTS
	mov eax, esi
	mov rdx, rsi
	shr rdx, 32
.endm

GLOBAL trampoline_fallible_start
GLOBAL trampoline_copy
	mov rcx, rdx
	rep movsb
	xor eax, eax
	ret

GLOBAL trampoline_restore_vectors
	SPLIT_COMPONENTS
	xrstor64 [rdi]
	call trampoline_reclaim_vectors
	xor eax, eax
	ret
GLOBAL trampoline_fallible_end

GLOBAL trampoline_failed
	mov rax, -EFAULT
	ret

GLOBAL trampoline_save_vectors
	call trampoline_lend_vectors
	SPLIT_COMPONENTS
	xsave64 [rdi]
	ret

	.bss
GLOBAL host_has_avx512
	.zero 1
	.balign 4
GLOBAL timeline_exit_site
	.zero 4
