// Makes fragments. The caller holds the engine's lock, and has made sure that the cache has room.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A fragment that inherits more uncounted instructions than this must be a root.
#define MOST_PENDING 500

enum fragment_form {
	FRAGMENT_DERIVED, // Entered by one uncounted edge, and by counted ones.
	FRAGMENT_HEAD,
	FRAGMENT_ENTRY, // A root with a prologue.
};

struct translate_request {
	uint64_t address;
	uint32_t context;
	enum fragment_form form;
	bool stack_loaded;
	uint32_t source, position; // Where the uncounted edge starts.
};

// Always succeeds: where nothing can be run, the fragment is an exit that raises the fault.
// A root's code starts at the cursor.
uint32_t translate(struct translate_request request);

// These find a fragment, or else translate it.
uint32_t translate_head(uint64_t address, uint32_t context, bool stack_loaded);
uint32_t translate_entry(uint64_t address, uint32_t context);
