// The readers of text formats. Each adds a file to a profile that may hold others already.
#pragma once

#include "base/input.h"
#include "profile/profile.h"

#define DEEPEST_STACK 100000

// Leaving out what is not needed saves most of the time and memory.
struct detail {
	bool lines;	// Files, lines and inlined functions.
	bool addresses; // And jumps.
	bool parts;	// Without, parts are listed, but a program's cost is all in its first.
};

#define FULL_DETAIL ((struct detail){ true, true, true })

struct reading {
	struct input *input;
	struct profile *profile;
	struct detail detail;
	text_list derived_events;     // To compute, if the file has formulas for them.
	uint64_t totals[MOST_EVENTS]; // Of all files so far.

	// The stacks beside costs are of use only if all cost has them.
	bool has_met_stacks, skips_stacks;

	bool has_peak;
	struct part peak; // The latest part with a peak of the heap.
};

struct error *callgrind_read(struct reading *reading); // Cachegrind's files too.
struct error *folded_read(struct reading *reading);
struct error *perf_script_read(struct reading *reading);

// Each judges by a file's first line that is neither blank nor a comment, and the text after it.
bool callgrind_is_start(const char *text);
bool folded_is_start(const char *text);
bool perf_script_is_start(const char *text);

// What the readers share. Errors name the input's line.
struct error *reading_event(struct reading *reading, const char *name, size_t *event);
struct error *reading_too_large(const struct reading *reading, size_t event);
struct error *reading_too_deep(const struct reading *reading);

static inline struct error *reading_add_to_total(struct reading *reading, size_t event,
						 uint64_t amount)
{
	return __builtin_add_overflow(reading->totals[event], amount, &reading->totals[event])
		       ? reading_too_large(reading, event)
		       : NULL;
}

// For cost that comes with no stacks, or with nothing else.
void reading_skip_stacks(struct reading *reading);

// Returns the index that the part's costs are to have.
uint32_t reading_add_part(struct reading *reading, struct part part);

static inline const char *skip_blanks(const char *text)
{
	while (*text == ' ' || *text == '\t')
		text++;
	return text;
}

// A function's name may begin with the sign too, but not with a blank after it.
static inline bool is_comment(const char *line)
{
	return line[0] == '#' && (unsigned char)line[1] <= ' ';
}
