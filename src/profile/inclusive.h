// The inclusive costs of a graph's rows, and its arcs. The rows have their own costs already.
#pragma once

#include "profile/graph.h"

// Each makes the arcs, if the graph is by function.
void inclusive_from_stacks(struct graph *graph);
void inclusive_from_calls(struct graph *graph, const uint32_t *row_of_call);
