// Which of a profile's functions are one function to a reader.
//
// Recursion levels and caller contexts are folded together, and so are the pieces that Cachegrind
// files under each inlined header. Namesakes in other objects or source files stay apart, and so
// does a function from its inlined copies.
#pragma once

#include "profile/profile.h"

#define NO_ROW UINT32_MAX

struct folded_function {
	const char *name, *object, *file;
	bool is_inlined;
};

// It borrows from the profile.
struct folding {
	ARRAY_OF(struct folded_function) functions;
	uint32_t *row_of; // For each of the profile's; NO_ROW if no cost, call or stack names it.
	bool *is_nested;  // Whether that is a deeper recursion level.
	bool has_levels;  // Whether any is.
	struct names names;
};

struct folding folding_new(const struct profile *profile);
void folding_free(struct folding *folding); // For CLEANUP too.

// Sets the flags of the rows that the pattern names, as name_match.h describes. If it names none, a
// warning quotes the option, such as "--focus".
void folding_choose(const struct folding *folding, const char *option, const char *pattern,
		    bool *is_chosen);
