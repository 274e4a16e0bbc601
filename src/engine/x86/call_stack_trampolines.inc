// For --stacks. Each calls a function of probes/call_stacks.h on the engine's stack, and keeps all
// general registers and flags.

.macro CALL_FOR_STACKS name, function
GLOBAL \name
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push \register
	.endr
	lahf
	seto al
	push rax
	push rax			// Aligns the stack.
	vmovq gs:[SLOT_TOTAL], xmm15
	mov rdi, gs:[SLOT_ADDRESS]
	call \function
	jmp return_from_stacks
.endm

	CALL_FOR_STACKS trampoline_find_stack, call_stacks_find
	CALL_FOR_STACKS trampoline_enter_stack, call_stacks_enter
	CALL_FOR_STACKS trampoline_leave_stack, call_stacks_leave

return_from_stacks:
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 1f
	call trampoline_step_again
1:	pop rax
	pop rax
	add al, 127			// Sets the overflow flag if al is 1.
	sahf
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop \register
	.endr
	ret
