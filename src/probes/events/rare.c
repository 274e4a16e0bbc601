#include "probes/events/rare.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/x86/probe_code.h"
#include "probes/call_stacks.h"
#include "probes/flow.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier): the linker names the ends of a section.
extern const struct instruction_probe __start_instruction_probes[], __stop_instruction_probes[];

void rare_event_add(struct slot *slot, uint32_t fragment, uint32_t position, enum event event,
		    int64_t amount)
{
	struct edge own = {
		.source = fragment, .target = event, .position = position, .kind = EDGE_EVENT
	};
	flow_counter(slot, own)->count += amount;
	call_stacks_add_event(slot, event, amount);
	for (size_t i = slot_depth(slot); i--;) {
		const struct frame *frame = &slot_frames(slot)[i];
		if (!session->arcs[frame_arc(frame)].caller)
			break;
		struct edge edge = { .source = frame_counter(frame),
				     .target = event,
				     .kind = EDGE_ARC_EVENT };
		flow_counter(slot, edge)->count += amount * frame_calls(frame);
	}
}

uint8_t probe_rare_events_of(const struct instruction *instruction)
{
	unsigned chosen = 0;
	for (long i = 0;
	     mode_counts() && i < __stop_instruction_probes - __start_instruction_probes; i++) {
		const struct instruction_probe *probe = &__start_instruction_probes[i];
		if (session->settings.rare_events.is_wanted[probe->event] &&
		    probe->matches(instruction))
			chosen |= 1u << i;
	}
	INVARIANT(chosen <= UINT8_MAX);
	return chosen;
}

void probe_fragment_ended(struct slot *slot, uint32_t fragment)
{
	uint32_t end = session->fragments[fragment].length;
	for (unsigned chosen = cache_position(fragment, end)->detail; chosen; chosen &= chosen - 1)
		rare_event_add(slot, fragment, end - 1,
			       __start_instruction_probes[__builtin_ctz(chosen)].event, 1);
}
