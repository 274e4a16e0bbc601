// What --heap keeps in shared memory: who has allocated how much, and the heap over the run.
//
// A process has one table, below its first slot. A forked child starts with an empty one.
#pragma once

#include "channel/call_stacks.h"

#define MOST_HEAP_PATHS 2000000 // Later ones keep only their last call.
#define HEAP_PATH_CAPACITY (MOST_HEAP_PATHS + MOST_HEAP_PATHS / 4)
#define MOST_HEAP_SAMPLES 128
#define MOST_HEAP_SHARES 1000

// Numbers of rows among the paths.
enum {
	HEAP_PATH_NONE,
	HEAP_PATH_OVERFLOW, // Stands for those that the table has no room for.
	FIRST_HEAP_PATH,
};

// A call on top of a shorter path, which is an earlier row. A path is finer than a call stack,
// since it tells call sites apart, and each slot has its own. Only the calls that lead to an
// allocator get one. The path that ends with the call of the allocator owns the block.
struct heap_path {
	uint64_t site : 48, site_object : 16; // Between two nested activations, one stands for all.
	uint32_t caller;		      // A context; 0 in a slot's empty path.
	uint32_t callee : 31, is_tail_call : 1;
	uint32_t parent;
	uint32_t call_stack; // The caller's.
	uint32_t slot;

	uint32_t children, siblings[2]; // The engine's.
	_Atomic uint32_t lock;

	uint64_t allocations, bytes, temporaries; // Since the last dump.

	// A new peak does not visit the paths. Instead, a path notes what it had at the peak when
	// it next changes.
	uint64_t live, live_at_peak;
	uint64_t peak_seen; // The size of the peak that `live_at_peak` is of.
};

// One atomic operation changes both, and so puts all threads' changes in one order.
struct heap_size {
	_Alignas(16) uint64_t live;
	uint64_t peak;
};

// The heap was like this from one time to another. Times are in instructions.
struct heap_sample {
	uint64_t from, to;
	uint64_t live;
	uint32_t share_count; // Of the paths that have at least 1 in MOST_HEAP_SHARES of that.
	struct heap_sample_share {
		uint64_t path, bytes;
	} shares[MOST_HEAP_SHARES];
};

struct heap_table {
	struct heap_size size;
	uint64_t peak_time;

	_Alignas(64) _Atomic uint32_t added_paths;
	_Atomic uint32_t sample_count;
	_Atomic uint64_t next_sample_time;
	struct heap_sample samples[MOST_HEAP_SAMPLES];
	_Alignas(64) struct heap_path paths[HEAP_PATH_CAPACITY];
};

// The memory of the group's slots starts so far below their addresses. The first group has one
// slot.
static inline uint32_t settings_group_offset(const struct session_settings *settings,
					     unsigned group)
{
	int64_t usual = settings_slot_offset(settings);
	return group == 0 && settings->counts_heap
		       ? -call_stack_place_below(-usual, sizeof(struct heap_table))
		       : usual;
}

static inline struct heap_table *heap_table_of(const struct slot *first_slot,
					       const struct session_settings *settings)
{
	return slot_part(first_slot, -(int64_t)settings_group_offset(settings, 0));
}

static inline uint32_t heap_path_count(const struct heap_table *table)
{
	uint64_t count = (uint64_t)FIRST_HEAP_PATH + table->added_paths;
	return count < HEAP_PATH_CAPACITY ? count : HEAP_PATH_CAPACITY;
}

static inline uint64_t heap_path_at_peak(const struct heap_path *path, uint64_t peak)
{
	return path->peak_seen == peak ? path->live_at_peak : path->live;
}
