// Makes a switch of coroutines cost the same at any depth. The lock is held.
//
// A switch closes and opens each frame. So the lowest frames of a deep stack, once they have lasted
// through several turns, are *buried*: they stay closed, and one frame, the *lid*, stands for them.
// Its arc is made to look as if they were inlined calls, so the collector gives them its cost. No
// return matches a lid, and thread_leave() digs the frames up.
#pragma once

#include "channel/slot.h"
#include "engine/mode.h"

#define LID 1 // Its index among the thread's frames, since the root stays under it.
#define FRAMES_UP_TO_LID (LID + 1)
#define FEWEST_BURIED 2

struct burial {
	size_t depth; // With the root; 0 if nothing is buried.
	struct frame frames[FRAMES_UP_TO_LID];
	uint64_t highest_stack;
	uint32_t *outermost; // Offsets in the slot, of the idle flags that the buried frames clear.
	size_t outermost_count;

	size_t lasting; // So many frames have stayed open through the stack's latest turns,
	uint32_t turns; // and these were so many.
};

// A timeline and true stacks need every frame.
static inline bool burial_is_allowed(void)
{
	return session->settings.hot_calls && !mode_traces() && !mode_keeps_stacks();
}

// Whether the return address of a buried frame may lie at the place.
static inline bool burial_may_hold(const struct burial *burial, uint64_t stack)
{
	return burial->depth && stack >= burial->frames[LID].stack &&
	       stack <= burial->highest_stack;
}

static inline void burial_set_idle(struct slot *slot, const struct burial *burial, bool is_idle)
{
	for (size_t i = 0; i < burial->outermost_count; i++)
		*(bool *)slot_part(slot, burial->outermost[i]) = is_idle;
}

// The stack has been parked with these frames. Buries those that have lasted, if that will pay.
void burial_note_turn(struct burial *burial, struct frame *frames, size_t depth);

void burial_end(struct burial *burial);
void burial_forget_arcs(void);
