// Writes folded stacks: one line for each, as "main;parse;next 120".
#pragma once

#include "base/error.h"
#include "profile/tree.h"

#include <stdio.h>

// Errors are left in the stream.
struct error *folded_write(FILE *out, const struct tree *tree, size_t event);
