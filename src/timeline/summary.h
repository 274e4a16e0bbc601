// The sum of a stretch of a trace: a call tree, and each function's durations. A zeroed one is
// empty.
//
// Time is cut at the edges of a window. A call counts, with its whole duration, if any of it lies
// inside.
#pragma once

#include "base/array.h"
#include "timeline/chunk_cursor.h"
#include "timeline/durations.h"
#include "timeline/outline.h"

#define NO_NODE UINT32_MAX

// A function under one chain of callers.
struct summary_node {
	uint32_t parent; // A lower index, or NO_NODE.
	uint32_t function;
	uint32_t timing; // Its function's index in the summary's timings.
	uint32_t depth;
	uint64_t calls;
	uint64_t self;
	uint64_t blocked, preempted; // Parts of `self`.
};

struct summary_timing {
	uint32_t function;
	struct durations durations;
};

// Of a hash table from a parent and a function to a node.
struct summary_slot {
	uint64_t key; // 0 if it is free.
	uint32_t index, timing;
};

struct summary {
	ARRAY_OF(struct summary_node) nodes;
	ARRAY_OF(struct summary_timing) timings;
	uint64_t paused[PAUSE_KINDS];
	uint64_t crossing_calls; // Those that begin before the window or end after it.
	struct summary_slot *slots;
	size_t slot_count;
};

void summary_free(struct summary *summary); // Leaves it empty.

// NULL if the function has no node.
const struct durations *summary_durations(const struct summary *summary, uint32_t function);

static inline uint64_t summary_key(uint32_t parent, uint32_t function)
{
	return (uint64_t)parent << 32 | (function + 1);
}

// The slot that has the key, or else a free one.
static inline struct summary_slot *summary_slot(const struct summary *summary, uint64_t key)
{
	for (size_t i = key * 0x9e3779b97f4a7c15ul >> 38;; i++) {
		struct summary_slot *slot = &summary->slots[i & (summary->slot_count - 1)];
		if (slot->key == key || !slot->key)
			return slot;
	}
}

// Adds the node if it is new.
uint32_t summary_child(struct summary *summary, uint32_t parent, uint32_t function);

// Notes the duration of a call that ends after the window.
void summary_add_late_call(struct summary *summary, struct timed_call call);

// Adds the part of a freshly opened chunk that lies in the window. If there is an outline, the same
// pass adds to that too. Only calls that end in that part have their durations noted.
void summary_add_chunk(struct summary *summary, struct chunk_cursor *cursor, struct window window,
		       struct outline *outline);

// Of one track. Decoding adds to what is there.
void summary_encode(const struct summary *summary, struct bytes *out);
void summary_decode(struct byte_reader *reader, uint32_t track, uint32_t function_count,
		    struct summary *sum);
