// What a file's code and unwind tables say about the hooks in it. Addresses are link-time addresses
// just after a call of an entry hook.
#pragma once

#include "symbols/image.h"

// Only `image` need be set; it may be NULL.
struct hooked_code {
	struct image *image;
	struct Dwarf_CFI_s *frames;
	uint64_t entry_hook; // Any one in the file; or 0.
};

// How far above the hook's return address that of the hooked function lies, or else the least that
// it can. `frame_pointer` is how far above it rbp pointed, if that is the same at each call; or 0.
uint32_t hooked_frame_size(struct hooked_code *code, uint64_t address, uint32_t frame_pointer);

// Whether only some of the file's functions have hooks.
bool hooked_code_is_partial(const struct hooked_code *code);
