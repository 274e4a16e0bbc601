// Shortens again the names that came out alike, so that each shows where it differs.
#pragma once

#include <stddef.h>

struct shortened {
	const char *whole; // Printable.
	char *text;	   // May be freed and replaced.
	size_t columns;
};

void distinct_names_make(struct shortened *names, size_t count);
