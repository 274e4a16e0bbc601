// Measurements that only some runs ask for: jumps, and events other than instructions.
//
// The events are rare and pass through the engine anyway, so each is added at once to every call
// that is open. Frames then need no room for them, and a run without them pays nothing.
#include "engine/collector.h"
#include "engine/probe.h"
#include "probes/flow.h"

void probe_emit_jump(uint32_t fragment, uint32_t position, int64_t distance, bool conditional)
{
	if (!session->is_instrumented || distance != (int32_t)distance)
		return;
	flow_emit_count((struct edge){ fragment, (uint32_t)distance, 0, position,
				       conditional ? EDGE_BRANCH : EDGE_JUMP });
}

void probe_event(struct slot *slot, uint32_t fragment, uint32_t position, enum event event,
		 int64_t amount)
{
	flow_counter(slot, (struct edge){ fragment, event, 0, position, EDGE_EVENT })->count +=
		amount;
	for (size_t i = slot_depth(slot); i--;) {
		const struct frame *frame = &slot_frames(slot)[i];
		if (!session->arcs[frame_arc(frame)].caller)
			break;
		struct edge edge = { frame_counter(frame), event, .kind = EDGE_ARC_EVENT };
		flow_counter(slot, edge)->count += amount * frame_calls(frame);
	}
}
