// Gives a tally its names and lines, and adds it to a profile.
#pragma once

#include "count/scope_name.h"
#include "count/tally.h"
#include "profile/profile.h"

struct attributor;

// `addresses` and `lines` say which parts of a location are wanted.
struct attributor *attributor_new(struct namer *namer, bool addresses, bool lines,
				  struct profile *profile);
void free_attributor(struct attributor **self); // For CLEANUP.
struct profile *attributor_profile(const struct attributor *self);

void attribute_tally(struct attributor *self, const struct tally *tally); // Only once.

// Who pays for the context's instructions, and for the one at this run-time address.
uint32_t attribute_function(struct attributor *self, uint32_t context);
struct place attribute_place(struct attributor *self, uint32_t context, uint32_t object,
			     uint64_t address);

// Adds so many calls along the arc, and returns their amounts to fill in; or NULL if they are not
// shown.
uint64_t *attribute_call(struct attributor *self, const struct arc *arc, bool is_nested,
			 uint64_t count);
