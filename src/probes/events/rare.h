// Events that are rare enough to pass through the engine each time.
//
// Each is added at once to every call that is open. Frames then need no room for these events, and
// a run without them pays nothing.
#pragma once

#include "channel/slot.h"
#include "channel/tables.h"
#include "engine/x86/decode.h"

// Counts an event after each run of certain instructions.
struct instruction_probe {
	enum event event;
	bool (*matches)(const struct instruction *instruction);
};

// The linker gathers these, so a probe's file is all that it takes to add one.
#define INSTRUCTION_PROBE(name) \
	__attribute__((used,    \
		       section("instruction_probes"))) static const struct instruction_probe name

// Books an amount of the event for the instruction at the position. The lock is held.
void rare_event_add(struct slot *slot, uint32_t fragment, uint32_t position, enum event event,
		    int64_t amount);
