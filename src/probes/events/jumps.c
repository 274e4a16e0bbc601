// --collect-jumps: counts each jump that is taken.
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/x86/probe_code.h"
#include "probes/flow.h"

void probe_emit_jump(uint32_t fragment, uint32_t position, int64_t distance, bool conditional)
{
	if (!mode_counts())
		return;
	if (distance != (int32_t)distance)
		flow_new_counter((struct edge){ .source = fragment,
						.target = (distance - (int32_t)distance) >> 32,
						.kind = EDGE_FAR });
	flow_emit_count((struct edge){ .source = fragment,
				       .target = (uint32_t)distance,
				       .position = position,
				       .kind = conditional ? EDGE_BRANCH : EDGE_JUMP });
}
