// Gives a tally its names and lines, and adds it to a profile.
#pragma once

#include "counts/tally.h"
#include "profile/profile.h"
#include "symbols/image.h"

struct attribution {
	struct image *const *images; // For each of the session's objects.
	int pid;		     // For the names of generated code.
	bool addresses, lines, demangle;
};

void attribute_tally(const struct session *session, const struct tally *tally,
		     const struct attribution *attribution, struct profile *profile);

// The name that a profile gives to the function with this symbol.
char *attribute_symbol_name(const char *symbol, bool demangled);
