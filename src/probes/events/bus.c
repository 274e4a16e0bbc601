// --collect-bus: counts atomic instructions.
#include "probes/events/rare.h"

static bool is_atomic(const struct instruction *instruction)
{
	return instruction->traits & TRAIT_LOCKS;
}

INSTRUCTION_PROBE(bus) = { EVENT_BUS, is_atomic };
