// What --stacks keeps in the slots: the tree of a process's call stacks, and their costs.
//
// All threads share the tree, which lies in the first slot and lasts as long as the process. Each
// slot has its own counters, one for each row, with the row's calls and their inclusive cost.
#pragma once

#include "channel/session.h"

#define MOST_CALL_STACKS 8000000

// Numbers of rows in the tree.
enum {
	CALL_STACK_NONE,     // Under every root. A frame has it while nothing is collected.
	CALL_STACK_OVERFLOW, // Stands for all stacks that the tree has no room for, even folded.
	FIRST_CALL_STACK,
};

// The context of a row that stands for the lost middle of a folded stack.
#define ELIDED_CONTEXT 0

enum call_entry {
	ENTRY_BY_CALL,
	ENTRY_BY_JUMP,
	ENTRY_BY_REOPENING, // An alias for a frame that has lost the one under it. `site` is its
			    // original.
};

// The calls of a context on top of one stack, which is an earlier row.
//
// As a rule they make a stack of their own. Where they do not, as in a folded stack or a circle of
// tail calls, the row is an *alias* of an earlier one. Its parent is still the caller, so that a
// stack's own cost is always that of its rows less that of their children.
struct call_stack {
	uint64_t site : 48, site_object : 16; // 0 unless sites are told apart.
	uint32_t parent;		      // Never an alias.
	uint32_t context : 24, is_alias : 1;

	uint32_t entry : 2;	   // An enum call_entry.
	uint32_t is_tail_call : 1; // It was entered so, and not only by a stub or a selector.
	uint32_t depth : 4;	   // It stops growing with `kept`.
	union {
		uint32_t original; // Of an alias.
		uint32_t kept;	   // The part of a stack that folded ones on top of it keep.
	};
	_Atomic uint32_t children, siblings[2];
};

_Static_assert(2 * MAX_SCOPES <= 1 << 24 && MAX_OBJECTS <= 1 << 16, "the fields of a call stack");

// A call that the thread has made before: see probes/known_calls.c.
struct known_call {
	uint32_t call_stack_offset, tag;
};

// How far a call's place lies from its caller's. With more, a large program waits for page walks.
#define KNOWN_CALL_SPREAD (64 << 10)

struct call_stack_header {
	// The top frame's row is owed what the running totals have gained on these.
	int64_t event_marks[SIMULATED_EVENTS];
	_Alignas(64) _Atomic uint32_t added_rows; // In the first slot.
};

// Where these lie below a slot's address, under the simulators' tables.
struct call_stack_layout {
	int64_t header, known_calls, counters, amounts, tree;
	uint32_t capacity; // In rows. There is room for folded stacks beyond the limit.

	// Each row has its own amounts of these events, not inclusive ones; the simulated ones come
	// first.
	uint32_t event_count, simulated_count;
	uint8_t events[EVENT_COUNT];
};

static inline int64_t call_stack_place_below(int64_t offset, uint64_t size)
{
	const int64_t alignment = 2 << 20;
	return (offset - (int64_t)size) & -alignment;
}

static inline struct call_stack_layout call_stack_layout_of(const struct session_settings *settings)
{
	const struct simulation *simulation = &settings->simulation;
	uint64_t rows = settings->most_stacks + settings->most_stacks / 4 + (1 << 16);
	struct call_stack_layout layout = { .capacity = rows };
	for (unsigned event = 0; event < EVENT_COUNT; event++) {
		bool is_simulated = event < SIMULATED_EVENTS;
		if (is_simulated ? simulation_counts(simulation, event)
				 : settings->rare_events.is_wanted[event]) {
			layout.events[layout.event_count++] = event;
			layout.simulated_count += is_simulated;
		}
	}
	layout.header = call_stack_place_below(
		simulation_is_wanted(simulation) ? SLOT_SIMULATION_COUNTERS : 0,
		sizeof(struct call_stack_header));
	uint64_t for_sites = settings->stacks_have_sites ? SLOT_FRAMES - SLOT_ARCS : 0;
	layout.known_calls = call_stack_place_below(
		layout.header, 2 * rows * sizeof(struct counter) + KNOWN_CALL_SPREAD + for_sites);
	layout.counters = call_stack_place_below(layout.known_calls, rows * sizeof(struct counter));
	layout.amounts = call_stack_place_below(layout.counters,
						rows * layout.event_count * sizeof(int64_t));
	layout.tree = call_stack_place_below(layout.amounts, rows * sizeof(struct call_stack));
	return layout;
}

// The memory that belongs to a slot starts so far below the slot's address.
static inline uint32_t settings_slot_offset(const struct session_settings *settings)
{
	if (settings->most_stacks)
		return -call_stack_layout_of(settings).tree;
	return simulation_is_wanted(&settings->simulation) ? -SLOT_SIMULATION_COUNTERS : 0;
}

static inline uint32_t call_stack_count(const struct call_stack_layout *layout,
					const struct slot *first_slot)
{
	const struct call_stack_header *header = slot_part(first_slot, layout->header);
	uint64_t count = (uint64_t)FIRST_CALL_STACK + header->added_rows;
	return count < layout->capacity ? count : layout->capacity;
}

static inline uint32_t call_stack_original(const struct call_stack *rows, uint32_t number)
{
	return rows[number].is_alias ? rows[number].original : number;
}

static inline uint32_t frame_call_stack(const struct frame *frame)
{
	return frame->call_stack_offset / sizeof(struct counter);
}

static inline void frame_set_call_stack(struct frame *frame, uint32_t number)
{
	frame->call_stack_offset = number * sizeof(struct counter);
}
