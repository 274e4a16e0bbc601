// Decides where in a fragment each fetch and each access is tested against the simulated caches.
//
// Tests keep the order of the accesses. A test changes the flags, so it moves up to where they are
// dead, if its address is known there. Neighbouring accesses through one register share a test.
#pragma once

#include "probes/cycles/executing.h"

enum access_kind {
	ACCESS_FETCH,
	ACCESS_READ,
	ACCESS_WRITE
};

// Its address is in terms of the registers before the step `test_step`.
struct access {
	struct memory_use use; // Only the parts of the address, and the size.
	int64_t displacement;
	uint8_t kind;
	uint8_t step, test_step;
	// How many accesses, from this one on, share its test; 0 if it shares an earlier one's.
	uint8_t group_size;
	struct load_traits load;
	bool first_line_is_newest; // Of a fetch: only its other lines need a test.
};

// At most, a call to a folded PLT stub: its own fetch and write, and the stub's two fetches and
// read.
#define MOST_ACCESSES_OF_STEP 5
#define MOST_ACCESSES (MOST_ACCESSES_OF_STEP * MOST_STEPS)

struct access_order {
	struct access accesses[MOST_ACCESSES];
	unsigned first, count;		 // Those before the first need no test.
	bool flags_live[MOST_STEPS + 1]; // Before each step, and at the end.
};

static inline bool access_is_static(const struct access *access)
{
	const struct memory_use *use = &access->use;
	return use->base == NO_GPR && use->index == NO_GPR && use->extra == NO_GPR && !use->segment;
}

// Whether a hit changes more than the line's time, so that no test can stand for the access.
bool access_is_always_simulated(const struct access *access);

struct access access_at(enum access_kind kind, unsigned step, uint64_t address, unsigned size);

// One of the step's operands, at its own step.
struct access access_of_operand(const struct builder *builder, unsigned step, unsigned operand);

// Whether their addresses come from the same registers, with no call or pattern of accesses between
// their tests. The base has then grown by `change` from the first to the second.
bool accesses_have_same_base(const struct builder *builder, const struct access *first,
			     const struct access *second, int64_t *change);

// Leaves out the operands of instructions that have a pattern of accesses.
void access_order_make(const struct builder *builder, struct access_order *order);
