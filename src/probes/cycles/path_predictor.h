// The branch predictor of --cycles, which goes by the path that has led to a branch.
//
// Translated code looks for the branch's outcome or target under that path. Only if it is not there
// does C code ask a simpler predictor, which goes by the branch's address, and count a
// misprediction.
#pragma once

#include "engine/x86/builder.h"

// A branch's entries lie at its hash plus its history, which have this many bits each.
#define PATH_BITS 16

// A zeroed one has seen nothing.
struct path_predictor {
	// The latest outcomes of conditional branches, and above them how many there have been.
	uint64_t outcomes;
	uint64_t latest_misprediction;	  // That number then.
	uint64_t target, earlier_targets; // Of indirect branches; the second is a hash.

	// A branch's tag is at the history that ends with the outcome which it predicts. The entry
	// of the other outcome is the neighbour.
	uint8_t tags[2 << PATH_BITS];
	int8_t biases[1 << (PATH_BITS - 2)]; // From -2 to 1; taken if negative.

	uint32_t negated_targets[2 << PATH_BITS];
	uint32_t usual_targets[1 << (PATH_BITS - 4)];
};

// The model's clock, which does not depend on how code is translated.
static inline uint64_t path_predictor_time(const struct path_predictor *predictor)
{
	return predictor->outcomes >> PATH_BITS;
}

// Before the position of the instruction in hand, so that it runs once even if the branch comes to
// the engine.
void path_predictor_emit(struct builder *builder);
