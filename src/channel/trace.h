// The shared memory of `everycall trace`: one System V segment for all processes of a run.
//
// Each thread appends events to a ring of its own, and the collector drains them all. An event
// names a *site* by its number: a point in the code where calls begin or end. Sites and modules are
// only ever added, and are filled in before their numbers are used, so the collector needs no map
// of any process: a forked child keeps its parent's numbers, and a reused address gets a new one.
//
// Assembly code includes this too.
#pragma once

#include "channel/value.h"

// Holds the segment's id. After it, each behind a colon, stands NAME=ITEM for every item that a
// child needs in another variable.
#define TRACE_CHANNEL_VARIABLE "EVERYCALL_TRACE"

#define RING_BYTES (8ul << 20)
#define EVENT_SIZE 16
#define EVENT_TIME_HIGH 6
#define EVENT_TIME_LOW 8
#define EVENT_TAG 12

#define RING_NEXT 0
#define RING_LIMIT 8

#define SITE_SHIFT 5
#define SITE_KEY 0
#define SITE_FUNCTION 8
#define SITE_PLAIN_WORDS 26
#define SITE_HAS_VALUES_BIT 61

#define PREFETCH_DISTANCE 4096 // Ahead in a ring, whose lines the other side's processor had last.

#define RECORD_VALUE_TAG 16
#define PLAIN_WORD_BITS 4
#define MOST_PLAIN_WORDS (16 / PLAIN_WORD_BITS)

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Changes with the layout, since a program may hold an older recorder.
#define TRACE_CHANNEL_VERSION 0x65630001

#define MOST_RINGS 8192
#define MOST_MODULES (1u << 18)
#define MOST_SITES (1u << 26)
#define MOST_RECIPES 6144
#define LEAST_SITE_CAPACITY (1u << 16) // Any other is a multiple.
#define MODULE_TEXT_BYTES (32u << 20)
#define COMMAND_SIZE 512
#define THREAD_NAME_SIZE 16

#define RING_EVENTS (RING_BYTES / EVENT_SIZE)

// Generated code stores `value` as eight bytes, then the time over its top, and then the tag.
struct raw_event {
	uint64_t value : 48; // For a site, a stack pointer.
	uint64_t time_high : 16;
	uint32_t time_low;
	uint32_t tag; // The number of a site, or one of these records.
};

enum record_tag {
	RECORD_TEXT = 1, // The bytes before the tag are a piece of the next text; it has no time.
	RECORD_BLOCK,	 // Begins a block that ends with its scope. It has a text; a stack pointer.
	RECORD_BLOCK_END, // A stack pointer.
	RECORD_BEGIN,	  // The same, for everycall_begin() and everycall_end().
	RECORD_END,
	RECORD_MARK, // It has a text.
	RECORD_SNAPSHOT,
	RECORD_WAITING,	    // The recorder's own work begins.
	RECORD_TRANSLATING, // The translator's does.
	RECORD_DROPPING,    // The ring is full.
	RECORD_RESUME,	    // Ends any of those three.
	RECORD_FORK,	    // A number, which the child's ring has as `fork`.
	RECORD_STACK_LOW,   // A fiber's stack lies between these two.
	RECORD_STACK_HIGH,
	RECORD_NEW_STACK, // The thread has switched to a stack of unknown size, which ends here.
	RECORD_VALUE,	  // It has no time either: see below.
	FIRST_SITE = 32,
};

static inline bool record_has_time(uint32_t tag)
{
	return tag != RECORD_TEXT && tag != RECORD_VALUE;
}

// A call's arguments come just before its entry, and its result just before its exit, in the order
// of the site's recipes. Each RECORD_VALUE starts with a number of eight bytes, and has in
// `time_low` the site and these flags. A text is its pieces of eight bytes, and then its length.
#define VALUE_PIECE_SIZE sizeof(uint64_t)

enum value_flag {
	VALUE_IS_PIECE = MOST_SITES,
	VALUE_IS_UNREADABLE = MOST_SITES << 1,
};

static inline struct raw_event untimed_event(uint32_t tag, uint64_t first_bytes,
					     uint32_t last_bytes)
{
	return (struct raw_event){ first_bytes, first_bytes >> 48, last_bytes, tag };
}

// A text's pieces come last first, so that its end, with a zero byte, is the deepest of them.
#define TEXT_PIECE_SIZE 12
#define MOST_TEXT 1023

// Nesting is taken from stack pointers. A call's *stack address* is where its return address lies.
enum site_kind {
	// The event has the stack address, and `address` is anywhere in the function.
	SITE_ENTER,
	SITE_EXIT,
	// The same for a function that a jump enters, and that ends with the call that made the
	// jump.
	SITE_TAIL_ENTER,
	// A call of __cyg_profile_func_enter for `function`, which may be inlined at `address`. The
	// event has the stack address of the hook's own call.
	SITE_HOOK_ENTER,
	// Its counterpart, for the function at `address`. The event has the hook's stack address,
	// plus 1 unless the function left by a jump to the hook.
	SITE_HOOK_EXIT,
};

// The collector sets this bit in the key of a site whose events it no longer wants.
#define SITE_MUTED (1ul << 62)
// The recorder adds this one if it cannot take the call of the hook out of the code.
#define SITE_UNPATCHED (1ul << 63)
// It adds this one if the site has recipes, so that other sites need no test for them.
#define SITE_HAS_VALUES (1ul << SITE_HAS_VALUES_BIT)
#define SITE_FLAGS (SITE_MUTED | SITE_UNPATCHED | SITE_HAS_VALUES)

struct site {
	_Atomic uint64_t key; // The address, as the recorder looks it up.
	uint64_t function;
	uint32_t module;	  // Of the address; 0 if it is not in a file.
	uint32_t function_module; // Of `function`.
	union {
		// SITE_HOOK_ENTER: how far above the stack address the frame pointer is; 0 if that
		// varies.
		uint32_t frame_pointer;
		// For SITE_ENTER, SITE_TAIL_ENTER and SITE_EXIT, the collector fills these in when
		// it is asked.
		struct {
			uint16_t first_recipe; // Or 0. They run up to one that is FORM_END.
			// If all of them are plain: each one's word plus 1, the first in the lowest
			// bits. Or 0.
			uint16_t plain_words;
		};
	};
	uint8_t kind;
	bool has_result; // Of an entry: the function's exits have recipes.
	uint16_t failed_patches;
};

enum module_state {
	MODULE_UNUSED,
	MODULE_ADDED,
	MODULE_OPENED, // The collector has read the file, which may now change.
};

// An executable mapping of a file.
struct module {
	uint64_t start, end, offset, inode;
	int32_t pid;
	uint32_t path; // An offset in `module_text`.
	_Atomic uint32_t state;
	uint32_t process; // As in a ring.
};

enum ring_state {
	RING_FREE,
	RING_CLAIMED,
	RING_ACTIVE, // The collector frees it when its thread has ended.
};

struct ring {
	// The thread's own addresses. Storing `next` commits an event, and there is room for one
	// while it is below `limit`.
	struct raw_event *_Atomic next;
	struct raw_event *limit;
	struct raw_event *events;
	uint64_t prepared; // How many events have memory.
	bool is_dropping;
	bool is_counter_off; // The program has forbidden the thread to read the time stamp counter.

	// `laps` is odd while `next` goes back from the end to the start.
	_Atomic uint64_t laps;
	_Atomic uint64_t dropped;

	_Alignas(64) _Atomic uint64_t drained; // Counts events.
	_Atomic uint32_t is_waiting;	       // A futex, which the collector clears.

	_Alignas(64) _Atomic uint32_t state;
	int32_t pid, tid;
	bool is_foreign;  // The ids are those of another PID namespace.
	uint32_t process; // The same for all threads between a fork or exec and the next exec.
	uint32_t fork;	  // For the thread that came out of fork(); or 0.
	uint64_t claimed_at;
	uint64_t stack_low, stack_high;
	char name[THREAD_NAME_SIZE];
	char command[COMMAND_SIZE];
};

// Why some calls or values are missing, for the collector to say.
enum trouble {
	TROUBLE_EARLY_CALLS = 1,
	TROUBLE_DEEP_BINDING = 2,
	TROUBLE_NAMESPACE = 4,
	TROUBLE_STRICT_SECCOMP = 8,
	TROUBLE_READING_MEMORY = 16,
};

struct trace_channel {
	uint32_t version;
	uint32_t ring_capacity, site_capacity;
	uint64_t pid_namespace; // The collector's, as an inode.
	bool drops_when_full;
	bool chooses_functions; // By --only, --skip or --args.
	bool uses_system_clock; // Times are CLOCK_MONOTONIC, since the TSC cannot be trusted.
	bool records_values;
	_Atomic uint32_t troubles;

	_Alignas(64) _Atomic uint32_t doorbell; // A futex that wakes the collector.
	_Atomic uint32_t collector_life;	// A robust futex, which the collector holds.
	_Atomic uint32_t ring_count, module_count, module_text_size, site_count;
	_Atomic uint32_t process_count, fork_count;
	// A futex, which the collector clears when it has judged the site.
	_Atomic uint32_t asked_site;
	_Atomic uint32_t lacks_rseq;
	_Atomic uint64_t lost_events; // For want of a ring or a site.
	_Atomic uint64_t call_cost;   // What recording adds to 1,000 calls, on the events' clock.

	struct ring rings[MOST_RINGS];
	struct value_recipe recipes[MOST_RECIPES];
};

// The rest of the segment. A process opens these parts as it needs them, since mlockall() would
// fill them otherwise.
#define CHANNEL_ALIGN(size) (((size) + (2ul << 20) - 1) & -(2ul << 20))
#define CHANNEL_MODULES CHANNEL_ALIGN(sizeof(struct trace_channel))
#define CHANNEL_MODULE_TEXT (CHANNEL_MODULES + CHANNEL_ALIGN(MOST_MODULES * sizeof(struct module)))
#define CHANNEL_SITES (CHANNEL_MODULE_TEXT + MODULE_TEXT_BYTES)

static inline size_t channel_size(uint32_t site_capacity, uint32_t ring_capacity)
{
	return CHANNEL_SITES + site_capacity * sizeof(struct site) + ring_capacity * RING_BYTES;
}

static inline struct module *channel_module(struct trace_channel *channel, uint32_t number)
{
	return (struct module *)((char *)channel + CHANNEL_MODULES) + number;
}

static inline char *channel_module_text(struct trace_channel *channel, uint32_t offset)
{
	return (char *)channel + CHANNEL_MODULE_TEXT + offset;
}

static inline struct site *channel_site(struct trace_channel *channel, uint32_t number)
{
	return (struct site *)((char *)channel + CHANNEL_SITES) + number;
}

static inline struct raw_event *channel_events(struct trace_channel *channel, uint32_t ring)
{
	return (struct raw_event *)((char *)channel + channel_size(channel->site_capacity, ring));
}

_Static_assert(sizeof(struct raw_event) == EVENT_SIZE && sizeof(struct site) == 1 << SITE_SHIFT &&
		       offsetof(struct raw_event, time_low) == EVENT_TIME_LOW &&
		       offsetof(struct raw_event, tag) == EVENT_TAG &&
		       offsetof(struct ring, next) == RING_NEXT &&
		       offsetof(struct ring, limit) == RING_LIMIT &&
		       offsetof(struct site, key) == SITE_KEY &&
		       offsetof(struct site, function) == SITE_FUNCTION &&
		       offsetof(struct site, plain_words) == SITE_PLAIN_WORDS &&
		       RECORD_VALUE == RECORD_VALUE_TAG,
	       "assembly code relies on these");

// A static program keeps the recorder that it was linked with.
_Static_assert(CHANNEL_MODULES == 6ul << 20 && sizeof(struct module) == 48 &&
		       offsetof(struct trace_channel, rings) == 128,
	       "older recorders rely on these; change TRACE_CHANNEL_VERSION with them");

#endif
