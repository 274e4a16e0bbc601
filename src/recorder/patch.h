// Takes a muted call of a hook out of the program's code, so that it costs next to nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Writes to read-only memory. It leaves the page's protection alone, which other threads rely on.
bool patch_memory(const void *address, const void *bytes, size_t size);

// The call ends at `return_address`, in the mapping from `start` to `end`. If `may_be_shared`, the
// compiler may have merged it with one for another function. Returns whether it is gone.
bool patch_out_call(const uint8_t *return_address, const uint8_t *start, const uint8_t *end,
		    bool may_be_shared);
