// A bar on standard error, for work that turns out to be long. It appears only on a terminal, and
// not when the log is quiet.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *label; // Such as a file's name.
	uint64_t total;	   // In bytes; 0 if unknown.
	uint64_t next_drawing;
	bool is_wanted, is_drawn;
};

struct progress progress_begin(const char *label, uint64_t total);
void progress_update(struct progress *progress, uint64_t done); // Reads the clock.
void progress_end(struct progress *progress);			// Erases the bar.
