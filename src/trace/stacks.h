// Which of a process's stacks a stack address is on.
//
// A thread's own stack is known, and so is one that makecontext() was given. Any other is guessed:
// it is the stretch of memory in which events have lain close to each other.
#pragma once

#include "trace/lane.h"

// Holds `low`, but not `high`.
struct address_range {
	uint64_t low, high;
};

struct fiber_stack {
	struct address_range range;
	bool is_guessed;
	struct lane *lane; // NULL until it has an event.
};

struct fiber_stacks {
	ARRAY_OF(struct fiber_stack) all; // Sorted, and not overlapping.
	void (*end_lane)(struct lane *lane);
};

void stacks_declare(struct fiber_stacks *stacks, struct address_range range);

// A stack of unknown size ends at `high`, in a local array of a thread's own stack. It cannot reach
// below `floor`, where an open call of that thread lies.
void stacks_declare_local(struct fiber_stacks *stacks, uint64_t floor, uint64_t high);

void stacks_remove(struct fiber_stacks *stacks, struct address_range range); // All that it touches.

// Returns NULL for the thread's own stack, and then removes those in its dead part. The answer is
// the same all over `around`.
struct fiber_stack *stacks_find(struct fiber_stacks *stacks, struct address_range own,
				uint64_t stack_address, struct address_range *around);
