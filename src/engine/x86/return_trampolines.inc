// The slow routine of a return, once for each measure.

// Longer chains go to the engine, so that a signal never has far to step.
#define MOST_TAIL_CALLS 8
// A function may move its return address up, over its arguments.
#define MOST_BYTES_DROPPED 1024

// Records an exit if any frame from rcx up is marked.
.macro RECORD_IF_MARKED
	xor eax, eax
	mov rdx, r11
6:	or rax, [rdx + FRAME_START]
	sub rdx, FRAME_SIZE
	cmp rdx, rcx
	jae 6b
	test rax, rax
	jz 7f
	mov rax, rsp
	mov rsp, gs:[SLOT_THREAD]
	push rax
	call record_marked_frames
	pop rsp
7:
.endm

// With --stacks, the frame's row gets what its arc has got.
.macro CLOSE_CALL_STACK frame
	cmp qword ptr [rip + call_stacks_counters], 0
	je 9f
	mov edx, [\frame + FRAME_CALL_STACK]
	add rdx, [rip + call_stacks_counters]
	vmovq xmm14, [\frame + FRAME_START]
	vpsubq xmm14, xmm15, xmm14
	vpaddq xmm14, xmm14, gs:[rdx]
	vmovdqa gs:[rdx], xmm14
9:
.endm

// A return that failed the inline test, or was not trusted to it. Closes a call and the tail calls
// that it made, if the return address is that call's and no older frame is left with it.
.macro RETURN_SLOWLY name, top, counts=0, simulates=0, traces=0
	.p2align 4
\name:
	mov qword ptr gs:[SLOT_TARGET], 0
\name\()_popping:			// The target cell says how many bytes of arguments.
	mov gs:[SLOT_SAVED], rax
	mov gs:[SLOT_SAVED + 8], rdx
	lahf
	seto al
	mov gs:[SLOT_SAVED + 16], rax
	cmp rsp, gs:[SLOT_AWAITED_RETURN]
	je \name\()_from_allocator
\name\()_unawaited:
	mov rcx, \top
	movabs rdx, 1 << FRAME_NO_RETURN_BIT | 1
	.rept MOST_TAIL_CALLS
	// A nested frame has part of the stack pointer above these bits.
	mov rax, [rcx + FRAME_KEY]
	shl rax, 16
	shr rax, 16
	cmp rax, rdx
	jne 2f
	sub rcx, FRAME_SIZE
	.endr
	jmp \name\()_miss
2:	cmp rax, [rsp]
	jne \name\()_miss
	mov rax, rsp
	sub rax, [rcx + FRAME_STACK]
	jz 5f
	cmp rax, MOST_BYTES_DROPPED
	jae \name\()_miss
	cmp rsp, [rcx - FRAME_SIZE + FRAME_STACK]
	jae \name\()_miss
5:	.if \traces
	RECORD_IF_MARKED
	.endif
3:	mov eax, [\top + FRAME_ARC]
	.if \counts
	vmovq xmm14, [\top + FRAME_START]
	vpsubq xmm14, xmm15, xmm14
	vpaddq xmm14, xmm14, gs:[rax + SLOT_ARCS]
	vmovdqa gs:[rax + SLOT_ARCS], xmm14
	CLOSE_CALL_STACK \top
	.endif
	.if \simulates
	imul r10d, eax, ARC_EVENTS_SCALE
	mov edx, [rip + totals_pairs]
8:	bsf eax, edx
	vmovq xmm14, gs:[rax * 8 + SLOT_EVENTS]	// In halves, as edges store them.
	vmovhps xmm14, xmm14, gs:[rax * 8 + SLOT_EVENTS + 8]
	vpaddq xmm14, xmm14, gs:[r10 + rax * 8 + SLOT_ARC_EVENTS]
	vmovdqa gs:[r10 + rax * 8 + SLOT_ARC_EVENTS], xmm14
	lea eax, [rdx - 1]
	and edx, eax
	jnz 8b
	mov eax, [\top + FRAME_ARC]
	.endif
	test al, 16			// A nested call leaves its function busy.
	jnz 4f
	mov edx, [rax + CALL_RECORDS + CALL_RECORD_IDLE]
	mov byte ptr gs:[rdx], 1
4:	sub \top, FRAME_SIZE
	cmp \top, rcx
	jae 3b
	mov gs:[SLOT_TOP], \top
	.ifeq \counts
	inc qword ptr gs:[rax + SLOT_ARCS + 8]
	.endif
	mov rdx, gs:[rax + SLOT_ARCS + 8]
	and eax, -32
	add rsp, gs:[SLOT_TARGET]
	vmovq xmm14, [rsp]
	mov rax, [rax + CALL_RECORDS + CALL_RECORD_LANDING]
	lea rcx, [rip + trampoline_landing_lost]
	test rdx, [rip + mode + MODE_HOT_MASK]
	cmovz rax, rcx			// The site is hot, and the engine may promote it.
	mov [rsp], rax
	RESTORE_FLAGS_AND_REGISTERS
	ret
\name\()_miss:
	mov \top, [rsp]
	RESTORE_FLAGS_AND_REGISTERS
	jmp trampoline_lookup_miss
\name\()_from_allocator:
	mov rcx, rsp
	mov rsp, gs:[SLOT_THREAD]
	push rcx
	call leave_allocator
	pop rsp
	jmp \name\()_unawaited
	.pushsection .data.rel.ro
	.quad \name, \name\()_popping
	.popsection
.endm

	.pushsection .data.rel.ro, "aw"
	.balign 8
GLOBAL trampoline_returns			// By the mode's measure.
	.popsection
	RETURN_SLOWLY return_plainly, r11
	RETURN_SLOWLY return_counting, r11, counts=1
	RETURN_SLOWLY return_simulating, r9, counts=1, simulates=1
	RETURN_SLOWLY return_tracing, r11, traces=1
