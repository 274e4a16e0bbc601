// Knows allocators by their symbols, and by the words of --heap-allocator.
#pragma once

#include "base/error.h"
#include "channel/rules.h"
#include "symbols/image.h"

// The allocator that the mangled name of a function stands for; a zeroed one if it is none.
struct allocator allocator_of_symbol(const char *symbol, const struct image *image);

// Parses a list of what the function's parameters are, such as `_,block,size`.
struct error *allocator_parse(const char *option, const char *roles, struct allocator *out);
