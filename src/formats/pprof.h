// Writes pprof's format, a gzipped protocol buffer, with a sample for each stack that has a cost.
#pragma once

#include "base/error.h"
#include "profile/tree.h"

#include <stdio.h>

// All events are written; `event` is the one that pprof shows first.
// Errors are left in the stream.
struct error *pprof_write(FILE *out, const struct tree *tree, size_t event);
