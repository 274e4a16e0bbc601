// The part of trampolines.S that records the events which probes/timeline_code.c does not append in
// line. Each routine is called on the engine's stack, with the program's stack pointer in the saved
// cell and the top frame in r11.
#include "engine/x86/timeline_trampolines.h"

.macro SAVE_FOR_EVENT
	push rax
	push rdx
	lahf
	seto al
	push rax
.endm

.macro RESTORE_AND_RETURN
	pop rax
	add al, 127
	sahf
	pop rdx
	pop rax
	ret
.endm

// The tag is in ecx.
.macro APPEND_EVENT
	push rsi
	push rdi
	mov rsi, gs:[SLOT_RING]
	mov rdi, [rsi + RING_NEXT]
	cmp rdi, [rsi + RING_LIMIT]
	jae ring_is_full
	prefetchw [rdi + PREFETCH_DISTANCE]
	mov rax, gs:[SLOT_SAVED]
	mov [rdi], rax
	rdtsc
	mov [rdi + EVENT_TIME_HIGH], dx
	mov [rdi + EVENT_TIME_LOW], eax
	mov [rdi + EVENT_TAG], ecx
	add rdi, EVENT_SIZE
	mov [rsi + RING_NEXT], rdi
	pop rdi
	pop rsi
	RESTORE_AND_RETURN
.endm

GLOBAL trampoline_record_entry
	SAVE_FOR_EVENT
	mov qword ptr [r11 + FRAME_START], PLAIN_MARK
	mov rdx, rcx
	shr rdx, 32
	test byte ptr [r11 + FRAME_KEY + 5], 1 << (FRAME_NO_RETURN_BIT - 40)
	cmovnz ecx, edx
	APPEND_EVENT

GLOBAL trampoline_record_exit
	SAVE_FOR_EVENT
	mov qword ptr [r11 + FRAME_START], 0
	mov ecx, [rip + timeline_exit_site]
	APPEND_EVENT

GLOBAL trampoline_record_entry_with_values
	push rcx
	mov rcx, [rcx + SITES_ARGUMENTS]
	jrcxz 1f
	call record_values
1:	mov rcx, [rsp]
	mov rcx, [rcx + SITES_CALLS]
	call trampoline_record_entry
	pop rcx
	mov rcx, [rcx + SITES_MARK]
	mov [r11 + FRAME_START], rcx
	ret

GLOBAL trampoline_record_exit_with_values
	mov rcx, [r11 + FRAME_START]
	call record_values
	jmp trampoline_record_exit

// For a slow return, which ends the calls of the frames from rcx up, and has put the program's rax
// and rdx in the saved cells. Keeps rcx.
record_marked_frames:
	push r11
	push rcx
	mov rax, gs:[SLOT_SAVED]
	mov rdx, [rcx + FRAME_STACK]
	mov gs:[SLOT_SAVED], rdx
	mov rdx, gs:[SLOT_SAVED + 8]
1:	mov rcx, [r11 + FRAME_START]
	mov qword ptr [r11 + FRAME_START], 0
	cmp rcx, PLAIN_MARK
	jbe 2f
	call record_values
2:	sub r11, FRAME_SIZE
	cmp r11, [rsp]
	jae 1b
	mov r11, [rsp + 8]
	call trampoline_record_exit
	pop rcx
	pop r11
	mov gs:[SLOT_SAVED], rax
	ret

// Takes a struct values_site in rcx, and keeps every other register and the flags.
record_values:
	.irp word, rdx, rax, r9, r8, gs:[SLOT_SPILL], rdx, rsi, rdi	// The last word first.
	push \word
	.endr
	lahf
	seto al
	mov r8, rcx
	shr r8, 32
	jz 3f
	mov rsi, gs:[SLOT_RING]
	mov rdi, [rsi + RING_NEXT]
	lea rdx, [rdi + (MOST_PLAIN_WORDS - 1) * EVENT_SIZE]
	cmp rdx, [rsi + RING_LIMIT]
	jae 3f
1:	prefetchw [rdi + PREFETCH_DISTANCE]
	mov edx, r8d
	and edx, (1 << PLAIN_WORD_BITS) - 1
	mov rdx, [rsp + 8 * rdx - 8]
	mov [rdi], rdx
	mov [rdi + EVENT_TIME_LOW], ecx
	mov dword ptr [rdi + EVENT_TAG], RECORD_VALUE_TAG
	add rdi, EVENT_SIZE
	shr r8d, PLAIN_WORD_BITS
	jnz 1b
	mov [rsi + RING_NEXT], rdi
2:	add al, 127
	sahf
	.irp register, rdi, rsi, rdx, rcx, r8, r9, rax, rdx
	pop \register
	.endr
	ret

3:	mov rdx, rsp
	.irp register, rax, r10, r11, rbx
	push \register
	.endr
	mov rbx, rsp
	and rsp, -16
	mov rdi, gs:[SLOT_THREAD]
	mov esi, ecx
	mov rcx, gs:[SLOT_SAVED]
	call timeline_record_values
	mov rsp, rbx
	.irp register, rbx, r11, r10, rax
	pop \register
	.endr
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 2b
	call trampoline_step_again
	jmp 2b

GLOBAL trampoline_record_slowly
	SAVE_FOR_EVENT
	push rsi
	push rdi
ring_is_full:
	.irp register, r8, r9, r10, r11, rbx
	push \register
	.endr
	mov rbx, rsp
	and rsp, -16
	mov esi, ecx
	mov rcx, [rbx + 40]		// The program's rdi.
	mov rdx, gs:[SLOT_SAVED]
	mov rdi, gs:[SLOT_THREAD]
	call timeline_record
	mov rsp, rbx
	.irp register, rbx, r11, r10, r9, r8
	pop \register
	.endr
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 1f
	call trampoline_step_again
1:	pop rdi
	pop rsi
	RESTORE_AND_RETURN
