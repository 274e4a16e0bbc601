// Writes a flame graph in SVG. It has no script, so that it shows wherever an image does.
#pragma once

#include "base/error.h"
#include "profile/tree.h"

#include <stdio.h>

// Logs how many frames were too narrow, or too high, to draw. Errors are left in the stream.
struct error *flame_graph_write(FILE *out, const struct tree *tree, size_t event);
