// Writes Callgrind's profile format.
#pragma once

#include "profile/profile.h"

#include <stdbool.h>
#include <stdio.h>

struct callgrind_style {
	bool addresses, lines; // The position columns. With neither, lines are written.
	bool compress_names, compress_positions;
};

struct callgrind_header {
	int pid;
	unsigned part;
	unsigned thread; // 0 if threads are not separate.
	const char *command;
	const char *trigger;
	const char *ending; // How the program ended; NULL if it has not.
};

// The profile is normalized. Errors are left in the stream.
void callgrind_write(FILE *out, const struct profile *profile,
		     const struct callgrind_header *header, const struct callgrind_style *style);
