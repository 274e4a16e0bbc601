// Turns the inlined calls that debug information describes into a profile's inlinings.
#pragma once

#include "profile/profile.h"
#include "symbols/lines.h"

// Only the first two fields need be set.
struct inlinings {
	struct profile *profile;
	bool demangles;
	struct names known;	    // The addresses of calls and of symbols.
	ARRAY_OF(uint32_t) numbers; // For each of those: the profile's inlining, or its name.
};

uint32_t inlinings_find(struct inlinings *self, const struct source_call *call); // 0 for NULL.
void inlinings_free(struct inlinings *self);
