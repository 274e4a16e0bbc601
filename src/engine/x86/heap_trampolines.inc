// For --heap. These call probes/heap/heap.h on the engine's stack.

.macro SAVE_FOR_HEAP registers:vararg
	.irp register, r11, r10, r9, \registers
	push \register
	.endr
.endm

.macro RESTORE_FOR_HEAP registers:vararg
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 1f
	call trampoline_step_again
1:	.irp register, \registers, r9, r10, r11
	pop \register
	.endr
.endm

// The allocator's rule is in rcx, and the program's rcx is spilled. Keeps all else.
GLOBAL trampoline_enter_allocator
	push rax
	lahf
	seto al
	push rax
	push rax			// Aligns the stack.
	SAVE_FOR_HEAP r8, gs:[SLOT_SPILL], rdx, rsi, rdi
	mov rdi, gs:[SLOT_THREAD]
	mov rsi, rcx
	mov rdx, rsp			// The last five pushes are the arguments, in order.
	call heap_enter
	RESTORE_FOR_HEAP rdi, rsi, rdx, rcx, r8
	pop rax
	pop rax
	add al, 127			// Sets the overflow flag if al is 1.
	sahf
	pop rax
	ret

// A part of the slow return, which has saved rax, rcx, rdx and the flags.
leave_allocator:
	SAVE_FOR_HEAP r8, rsi, rdi
	mov rdi, gs:[SLOT_THREAD]
	mov rsi, gs:[SLOT_SAVED]
	call heap_return
	RESTORE_FOR_HEAP rdi, rsi, r8
	ret
