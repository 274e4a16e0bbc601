// What an instruction does to memory, general registers and flags, and what it costs.
// Only simulation asks.
#pragma once

#include "engine/x86/cpu.h"

#include <stdbool.h>

enum memory_action {
	MEMORY_READ,
	MEMORY_WRITE,
	MEMORY_MODIFY,
	MEMORY_MODIFY_ATOMICALLY, // But not by a comparison and exchange.
};

enum segment {
	SEGMENT_NONE,
	SEGMENT_FS,
	SEGMENT_GS
};

// One memory operand, named or implicit, in terms of the registers before the instruction.
struct memory_use {
	uint8_t action, size, segment;
	uint8_t base, index, scale; // The scale is a shift.
	bool rip_relative, short_address;
	// What the instruction's displacement is multiplied by; 0 for an implicit operand.
	uint8_t displacement_unit;
	int8_t offset;
	// A register that adds its low byte (xlat), or a signed number of bits (bt); or NO_GPR.
	uint8_t extra, extra_size;
};

// From PATTERN_STRING on, the number of accesses is known only at run time, or is large.
enum access_pattern {
	PATTERN_PLAIN,
	PATTERN_STRING,	     // Once for each iteration.
	PATTERN_MASKED,	     // Once for each lane that a vector register selects.
	PATTERN_GATHER,	     // The same, at the offsets in another vector register.
	PATTERN_GATHER_EVEX, // The same, with a mask register.
	PATTERN_SSE_STATE,   // fxsave and fxrstor.
	PATTERN_AVX_STATE,   // xsave, xrstor and their variants.
};

// inc and dec set every flag but the carry.
enum flag_set {
	FLAGS_CARRY = 1,
	FLAGS_BUT_CARRY = 2,
	FLAGS_ALL = 3
};

// In hundredths of a cycle; with a rep prefix, for each iteration.
struct instruction_cost {
	uint32_t throughput, latency; // The first is the reciprocal throughput.
};

#define UNKNOWN_COST ((struct instruction_cost){ 100, 100 })

// In a mask of registers: the general ones, then the vector ones, then the flags.
#define FIRST_VECTOR_BIT 16
#define FLAGS_BIT 48

// Whose values an instruction waits for, apart from addresses, and whose it makes.
struct dataflow {
	uint64_t sources, results;
};

struct effects {
	struct instruction_cost cost; // Only if the run needs it.
	struct dataflow dataflow;
	struct memory_use uses[2]; // In the order of their accesses.
	uint8_t use_count;
	uint8_t pattern;
	uint8_t lanes, index_size, mask_register, index_register; // For the patterns with lanes.

	uint16_t gprs_read;    // With those that it writes only in part, or only sometimes.
	uint16_t gprs_written; // Without rsp, if one of the next two says how it changes.
	int8_t stack_change;
	int8_t stack_change_by_immediate; // 1, -1 or 0.

	bool reads_flags, touches_flags;
	uint8_t flags_killed;
};
