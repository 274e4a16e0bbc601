// Patterns that name functions: * and ? on the demangled name, with or without its parameter list
// and symbol version.
#pragma once

#include <stdbool.h>
#include <stddef.h>

bool pattern_matches(const char *pattern, const char *name);

#define PATTERN_NEAR_MISSES 3

// A user's pattern, which remembers what it has met. Only `text` need be set.
struct pattern {
	const char *text;
	bool has_matched;
	struct {
		char *name;
		size_t distance;
	} near_misses[PATTERN_NEAR_MISSES]; // The nearest first.
};

bool pattern_try(struct pattern *pattern, const char *name);
bool pattern_note(struct pattern *pattern, const char *name, bool matches); // Returns `matches`.

// Warns if it never matched, and frees it. The option is like "--only".
void pattern_finish(struct pattern *pattern, const char *option);
// The same, with the whole option as it was given, and the kind of thing that it names.
void pattern_finish_as(struct pattern *pattern, const char *given, const char *kind);
