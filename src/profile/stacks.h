// Whole call stacks.
//
// Traces and samples have only stacks. A profile from count --stacks has them beside its costs and
// calls, and so holds the same cost twice: by stack, and by place.
#pragma once

#include "profile/profile.h"

// The index of the stack that is `parent`, or NO_STACK, with the function on top. A new one has no
// cost and no calls; the caller adds to profile->stacks.items[index].calls and to its amounts.
uint32_t stacks_push(struct profile *profile, uint32_t part, uint32_t parent, uint32_t function);

// The same, for a call that inlined code made.
uint32_t stacks_push_from(struct profile *profile, uint32_t part, uint32_t parent,
			  uint32_t inlining, uint32_t function);

#define ELISION_NAME "(more callers)"

// The function that stands for the lost middle of a stack. Sets `has_folded_stacks`.
uint32_t stacks_elision(struct profile *profile);

static inline uint64_t *stacks_amounts(const struct profile *profile, uint32_t stack)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the stack has been pushed.
	return profile_amounts(profile, profile->stacks.items[stack].amounts);
}

// For each stack, a row with its own cost and that of all stacks on top of it. The caller frees it.
uint64_t *stacks_inclusive(const struct profile *profile);

// The indexes of all stacks, each directly before those on top of it. The caller frees them.
uint32_t *stacks_depth_first(const struct profile *profile);

// For each stack, whether a shorter one under it has the same key. The caller frees it.
bool *stacks_find_repeats(const struct profile *profile, const uint32_t *keys, size_t key_count);

// Replaces the stacks with costs and calls. Recursion gets a second level, as in Callgrind.
void stacks_flatten(struct profile *profile);

void stacks_drop(struct profile *profile);

// For building the stacks anew. The caller frees the old ones, whose amounts stay.
struct stack *stacks_take(struct profile *profile);
void stacks_add(struct profile *profile, uint32_t stack, const struct stack *old);
void stacks_move_heap_shares(struct profile *profile, const uint32_t *heirs);

enum stack_fate {
	STACK_KEPT,
	STACK_EMPTIED, // Loses its own cost.
	STACK_SKIPPED, // Its parent takes its own cost and its children.
	STACK_DROPPED, // So are all on top of it.
};

// `stand_in` is the function that takes the cost of skipped stacks that have no parent left.
void stacks_prune(struct profile *profile, const enum stack_fate *fates, uint32_t stand_in);
