// Finds the slowest calls, and what made each of them differ from a usual call.
#pragma once

#include "timeline/timeline.h"

typedef ARRAY_OF(struct timed_call) call_list;

// Adds a function's slowest calls that touch the window to the list, of which the slowest `most`
// stay, the slowest first. The durations are the function's in that track and window.
struct error *explain_add_slowest(const struct timeline *timeline, uint32_t track,
				  struct window window, uint32_t function,
				  const struct durations *durations, size_t most, call_list *list);

struct call_share {
	uint64_t calls, inclusive;
	uint64_t working, blocked, preempted; // Its own time.
};

// A chain of callees, in one call and the other.
struct explained_node {
	uint32_t parent; // A lower index; NO_NODE for the first, which is the call itself.
	uint32_t function;
	struct call_share slow, usual;
};

struct explanation {
	ARRAY_OF(uint32_t) callers; // The innermost first.
	ARRAY_OF(struct explained_node) nodes;
	uint64_t paused[PAUSE_KINDS]; // In the slow call.
};

// `usual` may be NULL. The caller frees the explanation, also after an error.
struct error *explain_call(const struct timeline *timeline, const struct timed_call *slow,
			   const struct timed_call *usual, struct explanation *out);
void explanation_free(struct explanation *explanation);
