// The patterns by which `count` and `trace` choose functions before they run.
//
// Such a pattern may be any name that a report prints. An option acts on a whole function, so the
// recursion level, callers and argument values in a pattern are passed over.
#pragma once

#include "symbols/image.h"
#include "symbols/pattern.h"

// For a profile, which keeps a function's clones apart. `name` is that of the function that starts
// with the piece. The image and the piece are NULL for generated code.
bool code_pattern_matches(const char *pattern, const char *name, const struct image *image,
			  const struct piece *entry);

// For a trace, in which one name stands for a function and its clones. `object` may be NULL.
bool code_pattern_try(struct pattern *pattern, const char *name, const char *object);
