// Writes what Callgrind's format has no place for, in comment lines: see docs/profiles.md.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

// Gives numbers of its own to the names, functions or inlinings that one part's lines mention.
struct numbering {
	uint32_t *numbers; // By the profile's number; 0 until a line has defined it.
	uint32_t count;
};

struct extension_writer {
	FILE *out;
	const struct profile *profile;
	struct numbering names, functions, inlinings;
	uint32_t inlining; // Of the lines that are being written.
};

struct extension_writer extension_writer_new(FILE *out, const struct profile *profile);
void extension_writer_free(struct extension_writer *writer);

void extension_put_inlining(struct extension_writer *writer, uint32_t inlining);
void extension_put_stacks(struct extension_writer *writer); // And the samples of the heap.

// For the format's own lines too. printf would take most of the time.
static inline void put_number(FILE *out, uint64_t value, unsigned base)
{
	char digits[20], *start = digits + sizeof(digits);
	do {
		*--start = "0123456789abcdef"[base == 16 ? value % 16 : value % 10];
		value = base == 16 ? value / 16 : value / 10;
	} while (value);
	while (start < digits + sizeof(digits))
		putc_unlocked(*start++, out);
}

// Ends a line. Trailing zeros are left out.
static inline void put_amounts(FILE *out, const uint64_t *amounts, size_t count)
{
	while (count > 1 && !amounts[count - 1])
		count--;
	for (size_t event = 0; event < count; event++) {
		putc_unlocked(' ', out);
		put_number(out, amounts[event], 10);
	}
	putc_unlocked('\n', out);
}
