// Finds the frames of a stack that the program has copied to another place, as Go does to make one
// grow or shrink. The lock is held.
#pragma once

#include "engine/thread.h"

// Whether another stack may have been moved to where the frame and its callers were.
bool moved_has_replaced(const struct frame *frame);

// A transfer that no frame's place accounts for.
struct move {
	uint64_t stack; // Where its return address would have lain.
	uint64_t target;
	bool may_resume;   // It could be to a parked stack.
	bool is_replaced;  // A frame has that place, but fails the test above.
	bool is_generated; // Such code, V8's for one, may just have dropped its arguments.
};

// If the transfer ends a call on a moved stack, gives the thread that stack's frames and returns
// the call's index; else 0.
size_t moved_find(struct thread *thread, const struct move *move);
