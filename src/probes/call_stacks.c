#include "probes/call_stacks.h"

#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/stack/frames.h"
#include "engine/x86/builder.h"
#include "engine/x86/probe_code.h"
#include "probes/call_tree.h"
#include "probes/flow.h"
#include "probes/known_calls.h"

int64_t call_stacks_counters;

static const struct call_stack_layout *const layout = &call_tree_layout;

void probe_start_call_stacks(void)
{
	if (!mode_keeps_stacks())
		return;
	call_tree_layout = call_stack_layout_of(&session->settings);
	call_stacks_counters = layout->counters;
}

static struct counter *counter_of(const struct slot *slot, const struct frame *frame)
{
	return slot_part(slot, layout->counters + frame->call_stack_offset);
}

static int64_t *amounts_of(const struct slot *slot, uint32_t row)
{
	return (int64_t *)slot_part(slot, layout->amounts) + (size_t)row * layout->event_count;
}

static uint32_t top_row(const struct slot *slot)
{
	return slot_depth(slot) ? frame_call_stack((struct frame *)slot->top) : CALL_STACK_NONE;
}

static void charge_events(struct slot *slot, uint32_t row)
{
	struct call_stack_header *header = slot_part(slot, layout->header);
	int64_t *amounts = amounts_of(slot, row);
	for (uint32_t i = 0; i < layout->simulated_count; i++) {
		unsigned event = layout->events[i];
		int64_t total = slot->events[event] + slot->hidden_events[event];
		amounts[i] += total - header->event_marks[event];
		header->event_marks[event] = total;
	}
}

void call_stacks_charge_events(struct slot *slot)
{
	charge_events(slot, top_row(slot));
}

void call_stacks_redirect(struct slot *slot, uint32_t stack, enum event event, int64_t amount)
{
	struct call_stack_header *header = slot_part(slot, layout->header);
	for (uint32_t i = 0; i < layout->simulated_count; i++) {
		if (layout->events[i] == event) {
			amounts_of(slot, stack)[i] += amount;
			header->event_marks[event] += amount;
		}
	}
}

void call_stacks_add_event(struct slot *slot, enum event event, int64_t amount)
{
	for (uint32_t i = layout->simulated_count; i < layout->event_count; i++)
		if (layout->events[i] == event)
			amounts_of(slot, top_row(slot))[i] += amount;
}

void call_stacks_emit_frame_opened(struct operand frame, uint32_t context)
{
	if (!mode_keeps_stacks())
		return;
	known_calls_emit_check(frame, context);
	if (mode_simulates())
		rewrite_call_trampoline(trampoline_charge_events);
}

void probe_emit_returning(void)
{
	if (mode_keeps_stacks() && mode_simulates())
		rewrite_call_trampoline(trampoline_charge_events);
}

void call_stacks_emit_frame_closed(struct operand frame)
{
	if (!mode_keeps_stacks())
		return;
	emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, displaced(frame, FRAME_START));
	emit_vex(VPSUBQ, XMM_SCRATCH, XMM_TOTAL, in_register(XMM_SCRATCH)); // xmm14 = {cost, 1}
	emit_op(MOV32_LOAD, RCX, displaced(frame, FRAME_CALL_STACK));
	flow_emit_accumulate(XMM_SCRATCH, in_slot_at(RCX, (int32_t)layout->counters));
}

static bool is_collected(const struct slot *slot)
{
	return slot == ((const struct thread *)slot->thread)->counted_slot && !slot->discarded;
}

static uint32_t find_row(const struct slot *slot, const struct frame *frame, bool is_new_call)
{
	const struct arc *arc = frame_row(frame);
	uint32_t below = arc->caller ? top_row(slot) : CALL_STACK_NONE;
	if (!is_collected(slot) || (arc->caller && below == CALL_STACK_NONE))
		return CALL_STACK_NONE;
	bool is_tail_call = arc->caller && !arc->return_address;
	struct call_stack call = { .context = frame_context(frame),
				   .entry = is_tail_call ? ENTRY_BY_JUMP : ENTRY_BY_CALL };
	if (session->settings.stacks_have_sites) {
		call.site = arc->site;
		call.site_object = arc->site_object;
	}
	return is_new_call ? call_tree_step(below, call)
			   : call_tree_step_again(below, call, frame_call_stack(frame));
}

void call_stacks_frame_opened(struct slot *slot, struct frame *frame, bool is_new_call)
{
	if (!mode_keeps_stacks())
		return;
	call_stacks_charge_events(slot);
	frame_set_call_stack(frame, find_row(slot, frame, is_new_call));
	if (!is_new_call)
		counter_of(slot, frame)->count -= frame_calls(frame);
}

// A frame that stands for several calls still lies only once on its caller's.
void call_stacks_frame_closed(struct slot *slot, const struct frame *frame)
{
	if (!mode_keeps_stacks())
		return;
	charge_events(slot, frame_call_stack(frame));
	struct counter *counter = counter_of(slot, frame);
	counter->sum += slot->total.sum - (int64_t)frame->start;
	counter->count += frame_calls(frame);
}

void call_stacks_clear_slot(struct slot *slot)
{
	if (!mode_keeps_stacks())
		return;
	size_t rows = call_stack_count(layout, threads[0]->counted_slot);
	flow_clear(slot_part(slot, layout->counters), rows * sizeof(struct counter));
	flow_clear(slot_part(slot, layout->amounts), rows * layout->event_count * sizeof(int64_t));
	known_calls_forget_arcs(slot);
}
