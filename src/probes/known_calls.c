// Each slot remembers the calls that it has made. A call's place in that table follows from its
// caller's offset and from its *tag*: the callee's context, or the arc if sites are told apart. An
// entry with the right tag thus has the right caller too.
//
// Translated code looks only at a place's first entry. The second is the one that it displaced.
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
#include "runtime/memory.h"

#define LEARNING_CODE_SIZE 48

// Half the distance between two callers' offsets. A place is twice as far, and holds two entries.
#define TAIL_CALL_DISTANCE ((int32_t)sizeof(struct counter) / 2)

static bool is_wanted(void)
{
	return mode_keeps_stacks() && mode_counts();
}

// Neighbouring stacks call neighbouring functions, which should not meet in the table.
static int32_t place_of(uint32_t context)
{
	uint64_t place = (uint32_t)(context * 0x9e3779b1) * (uint64_t)KNOWN_CALL_SPREAD >> 32;
	return (int32_t)(call_tree_layout.known_calls +
			 (int64_t)align_down(place, 2 * sizeof(struct known_call)));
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
	struct operand known = in_slot(place_of(context));
	known.index = reserved_scratch();
	known.scale = 1;
	emit_spill(0, RCX);
	if (session->settings.stacks_have_sites) {
		emit_vex(VPEXTRQ, XMM_SCRATCH, 0, in_register(RCX)); // The arc's offset.
		emit_byte(1);
		known.base = RCX;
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

static bool is_tail_call(const struct frame *frame)
{
	return frame->key >> FRAME_NO_RETURN_BIT & 1;
}

static uint32_t find_in_tree(const struct frame *frame, uint32_t context)
{
	struct call_stack call = { .context = context,
				   .entry = is_tail_call(frame) ? ENTRY_BY_JUMP : ENTRY_BY_CALL };
	if (session->settings.stacks_have_sites) {
		call.site = session->arcs[frame_arc(frame)].site;
		call.site_object = session->arcs[frame_arc(frame)].site_object;
	}
	uint32_t below = frame_call_stack(frame - 1);
	return below ? call_tree_step(below, call) : CALL_STACK_NONE;
}

void known_calls_learn(struct slot *slot, uint32_t context)
{
	struct frame *frame = (struct frame *)slot->top + 1;
	bool has_sites = session->settings.stacks_have_sites;
	int64_t caller =
		frame[-1].call_stack_offset + (is_tail_call(frame) ? TAIL_CALL_DISTANCE : 0);
	struct known_call *known =
		slot_part(slot, place_of(context) + 2 * caller + (has_sites ? frame->arc : 0));
	uint32_t tag = __builtin_bswap32(has_sites ? -frame->arc : context);
	if (known[1].tag == tag)
		frame->call_stack_offset = known[1].call_stack_offset;
	else
		frame_set_call_stack(frame, find_in_tree(frame, context));
	if (known->tag)
		known[1] = known[0];
	*known = (struct known_call){ frame->call_stack_offset, tag };
}

// A private slot knows only calls whose row is CALL_STACK_NONE, which stay right.
void known_calls_forget_arcs(struct slot *slot)
{
	if (session->settings.stacks_have_sites)
		flow_clear(slot_part(slot, call_tree_layout.known_calls),
			   call_tree_layout.header - call_tree_layout.known_calls);
}
