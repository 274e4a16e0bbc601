// The state of the simulated caches and branch predictor. Each thread has its own in its slot, but
// for the last level, which the process shares.
#pragma once

#include "engine/collector.h"
#include "engine/thread.h"
#include "probes/cycles/path_predictor.h"
#include "probes/cycles/waiting.h"
#include "probes/simulation/first_level.h"
#include "probes/simulation/last_level.h"
#include "probes/simulation/prefetcher.h"
#include "runtime/memory.h"

#define PREDICTOR_ADDRESS_BITS 7
#define INDIRECT_TARGETS 512

struct predictor {
	// By the branch's address, and by `history`. Each is the offset of a row of transitions.
	uint8_t counters[1 << PREDICTOR_ADDRESS_BITS][256];
	uint64_t targets[INDIRECT_TARGETS];
	uint8_t history; // The last seven outcomes, above a zero bit.
};

// What an instruction with a pattern of accesses had before it ran.
struct pattern_operands {
	_Alignas(64) uint8_t indexes[64];
	uint8_t mask[32];
	uint64_t address, count;
	uint32_t site;
};

// They end at the slot's address, so that a test reaches the data cache with one-byte
// displacements.
struct simulators {
	// These two are too large to move with a thread whenever it begins or ends a region.
	struct path_predictor path_predictor;
	struct miss_history miss_history;

	_Alignas(PAGE_SIZE) struct pattern_operands operands;
	struct predictor predictor;
	struct prefetcher prefetcher;
	struct first_level instructions, data;
};

#define SIMULATORS_OFFSET(field) \
	((int32_t)offsetof(struct simulators, field) - (int32_t)sizeof(struct simulators))

_Static_assert(sizeof(struct simulators) <= -SLOT_SIMULATORS, "layout");
_Static_assert(SIMULATORS_OFFSET(data.table[MOST_TABLE_ENTRIES]) == 0, "layout");

static inline struct simulators *slot_simulators(const struct slot *slot)
{
	return (struct simulators *)slot - 1;
}

// Whether two threads may be in what the process shares at the same time.
static inline bool simulators_are_shared(void)
{
	return threads_share_memory && !session->settings.serial_threads;
}

extern struct first_level_shape instruction_shape, data_shape;
extern struct last_level last_level;
