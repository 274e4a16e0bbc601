// A profile: functions, their own cost at each position, and the calls between them.
//
// Every cost has one amount for each of the profile's events. The amounts lie in a table of their
// own, so that a profile with one event pays for one. A producer that knows whole call stacks adds
// those, in place of costs and calls or beside them: see stacks.h.
#pragma once

#include "base/names.h"
#include "base/row_index.h"
#include "profile/histogram.h"

#include <stdbool.h>
#include <time.h>

#define MOST_EVENTS 64
#define NO_EVENT SIZE_MAX

// The name number 0.
#define UNKNOWN_NAME "???"

// Both are numbers in the profile's names; a long name of 0 is none.
struct event_name {
	uint32_t name, long_name;
};

struct function {
	uint32_t object, file, name; // Numbers in the profile's names.
	uint32_t inlining, host;     // Of an inlined copy, or else 0: see inlined.h.
};

// What one thread, or all threads, of one process did between two dumps. What is unknown is 0.
struct part {
	uint32_t pid, thread, number;
	uint32_t command, thread_name, trigger; // Numbers in the profile's names.

	uint32_t program; // A name: the command's first word.

	// About its run: see runs.h.
	uint32_t process;   // Counts the run's processes from 1, in the order of their starts.
	uint32_t run;	    // A name: a word that no other run has.
	uint32_t benchmark; // A name: what its file is called.
	uint32_t ending;    // A name, in a process's last part: "exited with status 0".
	uint32_t options;   // A name: the options that change counts, with a newline after each.
};

// A place where a function was inlined. Inlinings are numbered from 1, outer ones first.
struct inlining {
	uint32_t outer;		       // The inlining whose code has the call; or 0.
	uint32_t name, file;	       // Of the inlined function.
	uint32_t call_file, call_line; // Of the call.
};

// A field that is unknown, or not wanted, is 0.
struct location {
	uint64_t address;
	uint32_t file, line;
	uint32_t inlined;  // The name of the innermost inlined function.
	uint32_t inlining; // Its inlining, if the whole chain is known.
};

struct place {
	uint32_t function;
	uint32_t part; // An index in the profile's parts; 0 if it has none.
	struct location location;
};

struct cost {
	struct place place;
	uint32_t amounts; // For profile_amounts().
};

struct call {
	struct place from;
	uint32_t amounts; // Inclusive.
	uint32_t callee;
	struct location target;
	uint64_t count;
};

struct jump {
	struct place from;
	struct location target;
	bool is_conditional;
	uint64_t taken, executed;
};

#define NO_STACK UINT32_MAX

// A function on top of a shorter stack, which has a lower index.
struct stack {
	uint32_t parent, function, part;
	uint32_t inlining; // The one in the parent's function that made the call; or 0.
	uint32_t amounts;  // The function's own cost there.
	uint64_t calls;
};

// What one owner had on the heap at one time. A sample's owners are neighbours, and add up to the
// whole heap.
struct heap_share {
	uint32_t part;	// Always the index in the profile's parts.
	uint32_t stack; // That allocated it; NO_STACK stands for all the other owners.
	uint64_t time;	// In instructions since the process began.
	uint64_t bytes;
};

// How long a function's calls took, in nanoseconds.
struct timing {
	uint32_t function, part;
	struct histogram durations; // The profile frees it.
};

struct profile {
	struct names names;
	struct names function_numbers; // Of the bytes of each struct function.
	ARRAY_OF(struct event_name) events;
	ARRAY_OF(struct function) functions;
	ARRAY_OF(struct part) parts;
	ARRAY_OF(struct cost) costs;
	ARRAY_OF(struct call) calls;
	ARRAY_OF(struct jump) jumps;
	struct {
		uint64_t *items;
		size_t count, capacity; // In rows.
	} amounts;

	uint64_t repeats; // Instructions that are iterations of rep. Files do not hold this.
	size_t tidy_size; // The rows of amounts after the last normalization.

	ARRAY_OF(struct inlining) inlinings;
	struct row_index inlining_index;
	bool has_copies;
	bool has_estimated_copies; // A function's own cost was divided alike in all its stacks.

	ARRAY_OF(struct stack) stacks;
	struct row_index stack_index; // By each stack's parent, function, part and inlining.
	bool has_folded_stacks;	      // Some have lost their middle, which the calls have not.
	ARRAY_OF(struct heap_share) heap_shares;

	// Traces alone have these. Several timings of one function add up.
	ARRAY_OF(struct timing) timings;
	bool is_trace;
	uint64_t lost_events;

	bool has_lines;		  // Whether they were read.
	bool names_have_contexts; // As in Callgrind: f'2'main is f.
	time_t written;		  // When the oldest of its files was; 0 if unknown.

	ARRAY_OF(uint32_t) notes; // Names: sentences that whoever reads the numbers should see.
};

struct profile *profile_new(void);
struct profile *profile_copy(const struct profile *profile);
void profile_free(struct profile *profile);  // Accepts NULL.
void free_profile(struct profile **profile); // For CLEANUP.

// A name is kept as one line of text, whatever it holds.
uint32_t profile_name(struct profile *profile, const char *text);
uint32_t profile_function(struct profile *profile, struct function function);
uint32_t profile_inlining(struct profile *profile, struct inlining inlining);
void profile_note(struct profile *profile, const char *sentence); // A repeat is dropped.

static inline const char *profile_text(const struct profile *profile, uint32_t name)
{
	return names_text(&profile->names, name);
}

static inline const struct inlining *profile_inlining_at(const struct profile *profile,
							 uint32_t number)
{
	return &profile->inlinings.items[number - 1];
}

static inline void location_set_inlining(struct location *location, const struct profile *profile,
					 uint32_t number)
{
	location->inlining = number;
	location->inlined = number ? profile_inlining_at(profile, number)->name : 0;
}

// Traces and samples have none of these.
static inline bool profile_has_places(const struct profile *profile)
{
	return profile->costs.count || profile->calls.count;
}

// Returns the event's index, and adds it if it is new; there is room for MOST_EVENTS. Costs that
// are already there get 0 of it. `long_name` may be NULL.
size_t profile_event(struct profile *profile, const char *name, const char *long_name);
size_t profile_find_event(const struct profile *profile, const char *name); // Or NO_EVENT.

static inline const char *profile_event_name(const struct profile *profile, size_t event)
{
	return profile_text(profile, profile->events.items[event].name);
}

// One amount for each event. Adding anything to the profile ends the life of such a pointer.
static inline uint64_t *profile_amounts(const struct profile *profile, uint32_t row)
{
	return profile->amounts.items + row * profile->events.count;
}

uint32_t profile_new_amounts(struct profile *profile); // A row of zeros.

// These return the amounts for the caller to add to.
uint64_t *profile_add_cost(struct profile *profile, struct place place);
uint64_t *profile_add_call(struct profile *profile, struct call call); // Sets its `amounts`.

// Sorts costs, calls and jumps by function and location, and adds up those that are alike.
void profile_normalize(struct profile *profile);

// Normalizes a profile that has doubled since it last was, so that repeats take no room for long.
void profile_tidy(struct profile *profile);

// Rounds down, for each cost and call.
void profile_divide(struct profile *profile, size_t event, uint64_t divisor);

uint64_t profile_total(const struct profile *profile, size_t event);

// The order of a normalized profile.
int place_order(const struct place *a, const struct place *b);

// Recursive calls count the same work again and again, so that their sums may not fit.
static inline uint64_t saturated_sum(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline bool amounts_are_zero(const uint64_t *amounts, size_t event_count)
{
	while (event_count && !amounts[event_count - 1])
		event_count--;
	return !event_count;
}

static inline void amounts_add(uint64_t *to, const uint64_t *from, size_t event_count)
{
	for (size_t event = 0; event < event_count; event++)
		to[event] = saturated_sum(to[event], from[event]);
}
