// Writes a flame graph in SVG. It shows as a plain image too, where its script cannot run.
#pragma once

#include "base/error.h"
#include "profile/tree.h"

#include <stdio.h>

// Logs how many frames were too narrow, or too high, to draw. Errors are left in the stream.
struct error *flame_graph_write(FILE *out, const struct tree *tree, size_t event);
