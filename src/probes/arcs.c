// Counts calls and their inclusive cost.
//
// A frame notes the running total, and its closing adds the growth and one call to the arc. Calls
// that are still open are in no counter: the collector finds them on the shadow stack.
#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/stack/frames.h"
#include "engine/x86/emit.h"
#include "engine/x86/probe_code.h"
#include "probes/call_stacks.h"
#include "probes/flow.h"
#include "probes/simulation/totals.h"
#include "probes/timeline.h"

void probe_emit_frame_opened(struct operand frame, uint32_t context)
{
	if (!mode_counts())
		return;
	// vmovq [rcx+start], xmm15
	emit_vex(VMOVQ_STORE, XMM_TOTAL, 0, displaced(frame, FRAME_START));
	totals_emit_frame_opened();
	call_stacks_emit_frame_opened(frame, context);
}

void probe_emit_frame_closed(struct operand frame)
{
	if (!mode_counts()) {
		emit_op(MOV32_LOAD, RCX, displaced(frame, FRAME_ARC));
		if (mode_inlines()) // Only the number of calls matters.
			flow_emit_accumulate(XMM_TOTAL, in_slot_at(RCX, SLOT_ARCS));
		return;
	}
	call_stacks_emit_frame_closed(frame);
	totals_emit_frame_closed(frame);
	struct operand start = displaced(frame, FRAME_START), arc = in_slot_at(RCX, SLOT_ARCS);
	emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, start); // vmovq xmm14, [rcx+start]
	emit_vex(VPSUBQ, XMM_SCRATCH, XMM_TOTAL, in_register(XMM_SCRATCH)); // xmm14 = {cost, 1}
	emit_op(MOV32_LOAD, RCX, displaced(frame, FRAME_ARC));		    // mov ecx, [rcx+arc]
	emit_vex(VPADDQ, XMM_SCRATCH, XMM_SCRATCH, arc); // vpaddq xmm14, xmm14, gs:[arcs+rcx]
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, arc);	 // vmovdqa gs:[arcs+rcx], xmm14
}

// Whether other probes keep totals for each frame.
static bool has_followers(void)
{
	return simulation_is_wanted(&session->settings.simulation) || mode_keeps_stacks();
}

static void start_frame(struct slot *slot, struct frame *frame)
{
	frame->start = mode_traces() ? timeline_mark(session->arcs[frame_arc(frame)].callee)
				     : slot->total.sum;
}

void probe_frame_opened(struct slot *slot, struct frame *frame)
{
	start_frame(slot, frame);
	if (has_followers()) {
		totals_frame_opened(slot, frame);
		call_stacks_frame_opened(slot, frame, true);
	}
}

static __attribute__((cold, noinline)) int32_t add_departures(struct slot *slot, uint32_t arc)
{
	struct edge edge = { .source = session->arcs[arc].fragment,
			     .position = session->arcs[arc].position };
	int32_t offset = (int32_t)((char *)flow_counter(slot, edge) - (char *)slot);
	cache_call_record(arc)->departures_offset = offset;
	return offset;
}

// The frame's calls end with no return, and so leave the fragment that made them; or they come back
// to it, if they are negative. Returns what that adds to the running total.
static inline int64_t depart(struct slot *slot, const struct frame *frame, int64_t calls)
{
	const struct arc *arc = frame_row(frame);
	slot_arc_counters(slot)[frame_counter(frame)].count += calls;
	if (!arc->fragment)
		return 0;
	int32_t offset = cache_call_record(frame_arc(frame))->departures_offset
				 ?: add_departures(slot, frame_arc(frame));
	((struct counter *)slot_part(slot, offset))->count += calls;
	return arc->pending * calls;
}

// Takes the running total, and returns the new one.
static inline int64_t close_call(struct slot *slot, const struct frame *frame, int64_t total)
{
	int64_t calls = frame_calls(frame), cost = total - (int64_t)frame->start;
	slot_arc_counters(slot)[frame_counter(frame)].sum += cost * calls;
	return total + depart(slot, frame, calls);
}

// A signal handler is in nobody's inclusive cost.
static void close_root(struct slot *slot, const struct frame *root)
{
	slot->hidden += slot->total.sum - root->start;
	slot->total.sum = (int64_t)root->start;
}

void probe_frames_closed(struct slot *slot, const struct frame *lowest)
{
	bool is_followed = has_followers();
	for (const struct frame *frame = (struct frame *)slot->top; frame >= lowest; frame--) {
		const struct arc *arc = frame_row(frame);
		slot->top = (uint64_t)(frame - 1);
		if (is_followed) {
			call_stacks_frame_closed(slot, frame);
			totals_frame_closed(slot, frame);
			totals_add_pending(slot, arc->fragment, arc->position, frame_calls(frame));
		}
		if (arc->caller)
			slot->total.sum = close_call(slot, frame, slot->total.sum);
		else
			close_root(slot, frame);
	}
}

void probe_repeats_closed(struct slot *slot, uint32_t *repeats)
{
	bool is_followed = has_followers();
	int64_t total = slot->total.sum;
	for (const struct frame *frame = (struct frame *)slot->top;
	     repeats[frame_counter(frame)] && frame_calls(frame) == 1; frame--) {
		repeats[frame_counter(frame)]++;
		if (__builtin_expect(is_followed, false)) {
			probe_frames_closed(slot, frame);
		} else {
			slot->top = (uint64_t)(frame - 1);
			slot->total.sum = total = close_call(slot, frame, total);
		}
	}
}

void probe_frames_reopened(struct slot *slot, const struct frame *highest)
{
	bool is_followed = has_followers();
	for (struct frame *frame = (struct frame *)slot->top + 1; frame <= highest; frame++) {
		const struct arc *arc = frame_row(frame);
		int64_t calls = frame_calls(frame);
		if (arc->caller)
			slot->total.sum += depart(slot, frame, -calls);
		start_frame(slot, frame);
		if (is_followed) {
			frame->key &= ~FRAME_HAS_PATH; // It may have other frames under it now.
			totals_add_pending(slot, arc->fragment, arc->position, -calls);
			totals_frame_opened(slot, frame);
			call_stacks_frame_opened(slot, frame, false);
		}
		slot->top = (uint64_t)frame;
	}
}

static inline int64_t push_again(struct slot *slot, const struct frame *frame, struct frame *place,
				 int64_t total)
{
	frame_set_idle(slot, frame, false);
	total += depart(slot, frame, -frame_calls(frame));
	*place = *frame;
	place->start = total;
	return total;
}

// The total and the top stay in registers, which makes this much quicker than the two above.
void probe_frames_exchanged(struct slot *slot, const struct frame *lid, const struct frame *frames,
			    size_t count)
{
	struct frame *top = (struct frame *)slot->top, *root = slot_frames(slot);
	int64_t total = slot->total.sum;
	slot->top = (uint64_t)root;
	for (; top > root; top--) {
		frame_set_idle(slot, top, true);
		total = close_call(slot, top, total);
	}
	if (lid)
		total = push_again(slot, lid, ++top, total);
	while (count--)
		total = push_again(slot, frames++, ++top, total);
	slot->total.sum = total;
	slot->top = (uint64_t)top;
}
