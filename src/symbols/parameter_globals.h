// Names the global variable or the function that a pointer points into. Threads share this freely.
#pragma once

#include "symbols/image.h"

// Such as `table+8`, as a new text; or NULL. The address is a link-time address.
char *globals_name(struct image *image, uint64_t address);

// Whether the function's symbol is global, so that code which its compiler never saw may call it.
bool globals_have_function(struct image *image, uint64_t entry);
