// Writes Callgrind's profile format.
#pragma once

#include "profile/profile.h"

#include <stdbool.h>
#include <stdio.h>

// Describes a profile of samples, whose calls= lines say 1 since callgrind_annotate misreads 0.
#define CALLS_NOT_COUNTED "Calls: not counted"

struct callgrind_style {
	bool addresses, lines; // The position columns. With neither, lines are written.
	bool compress_names, compress_positions;
};

struct callgrind_header {
	int pid; // 0 if there is none.
	unsigned part;
	unsigned thread; // 0 if threads are not separate.
	const char *command;
	const char *trigger;
	const char *ending; // How the program ended; NULL if it has not.
	char *const *setup; // Descriptions that stand before the trigger, such as those of caches.
	size_t setup_count;
	char *const *descriptions;
	size_t description_count;
	bool continues_file;   // Earlier parts stand before it.
	uint64_t numbers_used; // By those: a name's number keeps its meaning through a file.
};

// The profile is normalized. Errors are left in the stream. Returns the new `numbers_used`.
uint64_t callgrind_write(FILE *out, const struct profile *profile,
			 const struct callgrind_header *header,
			 const struct callgrind_style *style);

// Writes any profile that was read, as one part. It changes the profile to that end.
void callgrind_export(FILE *out, struct profile *profile);
