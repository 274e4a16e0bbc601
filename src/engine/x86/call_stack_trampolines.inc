// For --stacks. Each calls a function of the probes on the engine's stack, and keeps all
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
	mov esi, ecx
	mov rdi, gs:[SLOT_ADDRESS]
	call \function
	jmp return_from_stacks
.endm

	CALL_FOR_STACKS trampoline_learn_call, known_calls_learn
	CALL_FOR_STACKS trampoline_charge_events, call_stacks_charge_events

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
