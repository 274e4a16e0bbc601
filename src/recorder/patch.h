// Takes a muted call of a hook out of the program's code, so that it costs next to nothing.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// The call ends at `return_address`, in the mapping from `start` to `end`. If `may_be_shared`, the
// compiler may have merged it with one for another function. Returns whether it is gone.
bool patch_out_call(const uint8_t *return_address, const uint8_t *start, const uint8_t *end,
		    bool may_be_shared);
