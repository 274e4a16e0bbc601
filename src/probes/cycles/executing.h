// What an instruction costs when it neither misses nor is mispredicted.
//
// Alone, that is its share of the processor's throughput. In a loop, the vector unit works beside
// the others, and a round lasts at least as long as the values that it needs from the one before.
#pragma once

#include "engine/x86/builder.h"

// Whether a load can start while its last run still waits for memory.
enum dependence {
	DEPENDENCE_UNKNOWN,
	DEPENDENCE_NONE,
	DEPENDENCE_ON_LOADS, // Its address comes from a chain of loads through the loop's rounds.
};

// What the model knows of the instruction that makes an access.
struct load_traits {
	uint16_t hash; // Of its address.
	uint8_t dependence;
	uint8_t instructions_per_branch;
};

struct step_timing {
	uint32_t time;
	struct load_traits load;
};

// One for each of the builder's steps. They are valid until the next call.
const struct step_timing *executing_time_steps(const struct builder *builder);

static inline uint16_t hash_of_code(uint64_t address)
{
	return address * 0x9e3779b97f4a7c15 >> 48;
}
