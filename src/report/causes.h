// Picks out of an explanation the few lines that account for a slow call's extra time.
#pragma once

#include "timeline/explain.h"

// A callee, or a part of its caller's own time such as "(blocked)".
struct cause_line {
	const char *name;
	uint32_t depth;
	bool is_function;
	uint64_t time, usual_time;
	uint64_t calls, usual_calls;
};

struct causes {
	ARRAY_OF(struct cause_line) lines; // A tree, in the order of printing.

	// The function whose own time grew most, wherever it was called, and how it spent that.
	uint32_t function;
	const char *state; // "working", "blocked" or "preempted".
	uint64_t extra;
};

// The caller frees the lines.
struct causes causes_find(const struct catalog *catalog, const struct explanation *explanation);
