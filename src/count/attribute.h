// Gives a tally its names and lines, and adds it to a profile.
#pragma once

#include "count/scope_name.h"
#include "count/tally.h"
#include "profile/profile.h"

// `addresses` and `lines` say which parts of a location are wanted.
void attribute_tally(const struct tally *tally, struct namer *namer, bool addresses, bool lines,
		     struct profile *profile);
