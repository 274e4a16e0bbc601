// The indirect branch or return at the slot's jump site has found no translation. Its target is in
// the scratch register. Before the engine is entered, engine/stack/shortcut.h may know where to go.
GLOBAL trampoline_lookup_miss
	mov rcx, gs:[SLOT_THREAD]
	mov [rcx + CPU_STACK], rsp
	mov rsp, rcx
	.irp register, rax, rdx, rsi, rdi, r8, r9, r10, r11
	push \register
	.endr
	pushfq
	lahf
	seto al
	push rax
	mov rdi, rcx
	cmp byte ptr [rip + mode], MEASURE_SIMULATION
	cmove r11, r9
	mov gs:[SLOT_TARGET], r11
	mov dword ptr gs:[SLOT_EXIT], EXIT_MISS
	xor eax, eax
	test dword ptr [rsp + 8], FLAGS_UNFIT_FOR_C
	jnz 1f
	vmovq gs:[SLOT_TOTAL], xmm15
	call shortcut_take
	vpinsrq xmm15, xmm15, gs:[SLOT_TOTAL], 0
	cmp dword ptr gs:[SLOT_ATTENTION], 0
	je 1f
	call trampoline_step_again
1:	lea rdx, [rip + trampoline_enter]
	test rax, rax
	cmovz rax, rdx
	mov gs:[SLOT_RESUME], rax
	pop rax
	add al, 127
	sahf
	.irp register, rax, r11, r10, r9, r8, rdi, rsi, rdx, rax
	pop \register
	.endr
	mov rsp, [rsp + CPU_STACK]
	mov rcx, gs:[SLOT_SPILL]
	jmp gs:[SLOT_RESUME]
