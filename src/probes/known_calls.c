// Each slot remembers the calls that it has made. A call's place in that table is its caller's
// offset plus a number that follows from its *tag*: the callee's context, or the arc if sites are
// told apart. An entry with the right tag thus has the right caller too.
#include "probes/known_calls.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/x86/builder.h"
#include "engine/x86/guards.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/call_tree.h"
#include "probes/flow.h"

#define LEARNING_CODE_SIZE 48

// The offsets of two callers have room for this between them.
#define TAIL_CALL_DISTANCE ((int32_t)sizeof(struct known_call))

static bool is_wanted(void)
{
	return mode_keeps_stacks() && mode_counts();
}

// Neighbouring stacks call neighbouring functions, which must not meet in the table.
static int32_t place_of(uint32_t context)
{
	uint64_t places = KNOWN_CALL_SPREAD / sizeof(struct known_call);
	uint64_t place = (uint32_t)(context * 0x9e3779b1) * places >> 32;
	return (int32_t)(call_tree_layout.known_calls +
			 (int64_t)(place * sizeof(struct known_call)));
}

void probe_emit_caller_noted(bool is_tail_call)
{
	if (!is_wanted())
		return;
	enum gpr caller = reserved_top();
	emit_op(MOV32_LOAD, caller, at_base(caller, FRAME_CALL_STACK));
	if (is_tail_call)
		emit_op(LEA, caller, at_base(caller, TAIL_CALL_DISTANCE));
}

void probe_emit_frame_sought(uint32_t context)
{
	if (!is_wanted())
		return;
	struct operand known = in_slot_at(reserved_scratch(), place_of(context));
	emit_spill(0, RCX);
	if (session->settings.stacks_have_sites) {
		emit_vex(VPEXTRQ, XMM_SCRATCH, 0, in_register(RCX)); // The arc's offset.
		emit_byte(1);
		known.index = RCX;
	}
	emit_op(MOV_LOAD, RCX, known);
}

void known_calls_emit_check(struct operand frame, uint32_t context)
{
	emit_op(MOV32_STORE, RCX, displaced(frame, FRAME_CALL_STACK));
	EMIT_BYTES(0x48, 0x0f, 0xc9); // bswap rcx, which brings the tag down
	if (session->settings.stacks_have_sites) {
		emit_op(MOV32_LOAD, reserved_scratch(), displaced(frame, FRAME_ARC));
		emit_op(LEA, RCX, (struct operand){ .base = RCX, .index = reserved_scratch() });
		reserved_top();
	}
	guard_emit_compare_ecx(session->settings.stacks_have_sites ? 0 : context);
	const uint8_t *checked = emit_cursor + guard_branch_size();

	struct aside learning = cache_begin_cold_code(LEARNING_CODE_SIZE);
	emit_load_constant(RCX, context);
	rewrite_call_trampoline(trampoline_learn_call);
	emit_unaligned_jump(checked);
	emit_end_aside(learning);
	guard_emit_branch(learning.start);
	emit_unspill(0, RCX);
}

void known_calls_learn(struct slot *slot, uint32_t context)
{
	struct frame *caller = (struct frame *)slot->top, *frame = caller + 1;
	bool is_tail_call = frame->key >> FRAME_NO_RETURN_BIT & 1;
	struct call_stack call = { .context = context,
				   .entry = is_tail_call ? ENTRY_BY_JUMP : ENTRY_BY_CALL };
	int64_t place = (int64_t)place_of(context) + caller->call_stack_offset +
			(is_tail_call ? TAIL_CALL_DISTANCE : 0);
	uint32_t tag = context;
	if (session->settings.stacks_have_sites) {
		call.site = session->arcs[frame_arc(frame)].site;
		call.site_object = session->arcs[frame_arc(frame)].site_object;
		place += frame->arc;
		tag = -frame->arc;
	}
	uint32_t below = frame_call_stack(caller);
	frame_set_call_stack(frame, below ? call_tree_step(below, call) : CALL_STACK_NONE);
	struct known_call *known = slot_part(slot, place);
	*known = (struct known_call){ frame->call_stack_offset, __builtin_bswap32(tag) };
}

// A private slot knows only calls whose row is CALL_STACK_NONE, which stay right.
void known_calls_forget_arcs(struct slot *slot)
{
	if (session->settings.stacks_have_sites)
		flow_clear(slot_part(slot, call_tree_layout.known_calls),
			   call_tree_layout.header - call_tree_layout.known_calls);
}
