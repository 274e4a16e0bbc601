// A slot remembers the calls that it has made, in a table that translated code searches. A call's
// place there is its arc's offset plus a hash of the caller's stack, so an entry that has the right
// caller has the right arc too.
#include "probes/call_stacks.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/stack/frames.h"
#include "engine/x86/builder.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/call_tree.h"
#include "probes/flow.h"

#define FRAME_CALL_STACK ((int32_t)offsetof(struct frame, call_stack_offset))
#define MISS_CODE_SIZE 48

static const struct call_stack_layout *const layout = &call_tree_layout;

void probe_start_call_stacks(void)
{
	if (mode_keeps_stacks())
		call_tree_layout = call_stack_layout_of(&session->settings);
}

static struct call_stack_header *header_of(const struct slot *slot)
{
	return slot_part(slot, layout->header);
}

static struct frame *top_of(const struct slot *slot)
{
	return (struct frame *)slot->top;
}

static int64_t *amounts_of(const struct slot *slot, const struct frame *frame)
{
	return (int64_t *)slot_part(slot, layout->amounts) +
	       (size_t)frame_call_stack(frame) * layout->event_count;
}

// ---- Charging

static void emit_charge(enum gpr stack, bool begins_call)
{
	struct operand mark = in_slot((int32_t)layout->header);
	emit_vex(VPSUBQ, XMM_SCRATCH, XMM_TOTAL, mark); // xmm14 = {cost, calls}
	flow_emit_accumulate(XMM_SCRATCH, in_slot_at(stack, (int32_t)layout->counters));
	if (begins_call)
		emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, in_register(XMM_TOTAL)); // xmm14 = {total, 0}
	emit_vex(VMOVDQA_STORE, begins_call ? XMM_SCRATCH : XMM_TOTAL, 0, mark);
}

static void charge(struct slot *slot, const struct frame *frame)
{
	struct call_stack_header *header = header_of(slot);
	struct counter *counter = slot_part(slot, layout->counters + frame->call_stack_offset);
	counter->sum += slot->total.sum - header->mark.sum;
	counter->count += 1 - header->mark.count;
	header->mark = (struct counter){ slot->total.sum, 1 };

	int64_t *amounts = amounts_of(slot, frame);
	for (uint32_t i = 0; i < layout->simulated_count; i++) {
		unsigned event = layout->events[i];
		int64_t total = slot->events[event] + slot->hidden_events[event];
		amounts[i] += total - header->event_marks[event];
		header->event_marks[event] = total;
	}
}

void probe_emit_returning(void)
{
	if (!mode_keeps_stacks() || !mode_counts())
		return;
	if (mode_simulates()) {
		rewrite_call_trampoline(trampoline_leave_stack);
		return;
	}
	emit_op(MOV32_LOAD, R11, at_base(R11, FRAME_CALL_STACK)); // mov r11d, [top+call_stack]
	emit_charge(R11, false);
	reserved_top();
}

void call_stacks_leave(struct slot *slot)
{
	charge(slot, top_of(slot));
}

void call_stacks_frame_closed(struct slot *slot, const struct frame *frame)
{
	if (!mode_keeps_stacks())
		return;
	charge(slot, frame);
	if (!frame_row(frame)->caller) // The running total goes back.
		header_of(slot)->mark.sum = (int64_t)frame->start;
}

void call_stacks_add_event(struct slot *slot, enum event event, int64_t amount)
{
	for (uint32_t i = layout->simulated_count; i < layout->event_count; i++)
		if (layout->events[i] == event)
			amounts_of(slot, top_of(slot))[i] += amount;
}

// ---- Finding a call's stack

// Neighbouring stacks make neighbouring calls, which must not meet in the table.
static uint16_t hash_of(uint32_t caller)
{
	__asm__("crc32l %1, %0" : "+r"(caller) : "r"(1));
	return caller;
}

static void emit_hash_r11(void)
{
	// crc32 r11d, gs:[total.count], which is always 1
	EMIT_BYTES(0x65, 0xf2, 0x44, 0x0f, 0x38, 0xf1, 0x1c, 0x25);
	emit_u32(offsetof(struct slot, total.count));
	emit_op(MOVZX16, R11, in_register(R11)); // movzx r11d, r11w
}

static uint32_t find_callee(struct slot *slot, const struct frame *frame)
{
	uint32_t caller = frame[-1].call_stack_offset;
	if (caller == CALL_STACK_NONE)
		return CALL_STACK_NONE;
	struct known_call *known = slot_part(slot, layout->known_calls + frame->arc);
	known += hash_of(caller);
	if (known->caller != caller) {
		uint32_t callee = call_tree_step(frame_call_stack(frame - 1), frame);
		*known = (struct known_call){ caller, callee * sizeof(struct counter) };
	}
	return known->callee;
}

// The frame's arc is in rcx, and the caller's stack in r11.
static void emit_find_callee(struct operand frame)
{
	struct operand known = in_slot_at(RCX, (int32_t)layout->known_calls);
	known.index = R11;
	known.scale = __builtin_ctz(sizeof(struct known_call));
	emit_vex(VMOVD_FROM_GPR, XMM_SCRATCH, 0, in_register(R11)); // vmovd xmm14, r11d
	emit_hash_r11();
	emit_vex(VPXOR, XMM_SCRATCH, XMM_SCRATCH, known); // vpxor xmm14, xmm14, [known]
	emit_op(MOV32_LOAD, RCX, displaced(known, offsetof(struct known_call, callee)));
	reserved_top();
	emit_op(MOV32_STORE, RCX, displaced(frame, FRAME_CALL_STACK));
	emit_vex(VMOVD_TO_GPR, XMM_SCRATCH, 0, in_register(RCX)); // vmovd ecx, xmm14
	uint8_t *found = emit_short_jump(JRCXZ);

	struct aside miss = cache_begin_cold_code(MISS_CODE_SIZE);
	rewrite_call_trampoline(trampoline_find_stack);
	emit_unaligned_jump(miss.resume + JUMP_SIZE);
	emit_end_aside(miss);
	emit_unaligned_jump(miss.start);
	emit_short_target(found);
}

void call_stacks_find(struct slot *slot)
{
	struct frame *frame = top_of(slot) + 1;
	frame->call_stack_offset = find_callee(slot, frame);
}

void call_stacks_enter(struct slot *slot)
{
	charge(slot, top_of(slot));
	call_stacks_find(slot);
	header_of(slot)->mark.count = 0;
}

void call_stacks_emit_frame_opened(struct operand frame)
{
	if (!mode_keeps_stacks())
		return;
	if (mode_simulates()) {
		rewrite_call_trampoline(trampoline_enter_stack);
		return;
	}
	emit_spill(0, RCX);
	emit_op(MOV32_LOAD, RCX, displaced(frame, FRAME_ARC));
	emit_op(MOV32_LOAD, R11, displaced(frame, FRAME_CALL_STACK - FRAME_SIZE));
	emit_charge(R11, true);
	emit_find_callee(frame);
	emit_unspill(0, RCX);
}

static bool is_collected(const struct slot *slot)
{
	return slot == ((const struct thread *)slot->thread)->counted_slot && !slot->discarded;
}

void call_stacks_frame_opened(struct slot *slot, struct frame *frame, bool is_new_call)
{
	if (!mode_keeps_stacks())
		return;
	charge(slot, frame > slot_frames(slot) ? frame - 1 : &(struct frame){ 0 });
	if (!is_collected(slot))
		frame->call_stack_offset = CALL_STACK_NONE;
	else if (!frame_row(frame)->caller)
		frame->call_stack_offset =
			call_tree_step(CALL_STACK_NONE, frame) * sizeof(struct counter);
	else if (is_new_call || !call_tree_continues(frame_call_stack(frame - 1), frame))
		frame->call_stack_offset = find_callee(slot, frame);
	header_of(slot)->mark.count = !is_new_call;
}

// The known calls go too, since a flush of the code cache renumbers the arcs.
void call_stacks_clear_slot(struct slot *slot)
{
	if (!mode_keeps_stacks())
		return;
	size_t rows = call_stack_count(layout, threads[0]->counted_slot);
	flow_clear(slot_part(slot, layout->counters), rows * sizeof(struct counter));
	flow_clear(slot_part(slot, layout->amounts), rows * layout->event_count * sizeof(int64_t));
	flow_clear(slot_part(slot, layout->known_calls),
		   KNOWN_CALL_HASHES * sizeof(struct known_call) +
			   2 * sizeof(struct counter) * session->count.arcs);
}
