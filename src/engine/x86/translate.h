// Makes fragments. The caller holds the engine's lock, and has made sure that the cache has room.
#pragma once

#include "engine/cache/cache.h"

// A fragment that inherits more uncounted instructions than this must be a head.
#define MOST_PENDING 500

enum fragment_form {
	FRAGMENT_DERIVED,  // Entered by one uncounted edge, and by counted ones.
	FRAGMENT_FOLLOWER, // The same, and the uncounted edge has no jump.
	FRAGMENT_PRIVATE,  // One call of hot code, entered only by the uncounted edge.
	FRAGMENT_HEAD,
	FRAGMENT_ENTRY, // A head with a prologue.
};

enum call_form {
	CALL_BY_WEIGHT,
	CALL_FRAMED,
	CALL_DISPATCHED,
};

struct translate_request {
	uint64_t address;
	struct version version;
	enum fragment_form form;
	uint32_t source, position; // Where the uncounted edge starts.

	// For a private fragment.
	enum call_form call_form;
	uint64_t known_target; // Where its branch has been found to go; or 0.
};

// Always succeeds: where nothing can be run, the fragment is an exit that raises the fault. The
// code of a head or a private fragment starts at the cursor. A hot fragment brings its likely
// successors with it, and may be dead already if what they call has changed the call graph.
uint32_t translate(struct translate_request request);

// These find a fragment, or else translate it.
uint32_t translate_head(uint64_t address, struct version version);
uint32_t translate_entry(uint64_t address, uint32_t context);
