// Estimates call paths from the costs of calls; tree.h says how far they can be trusted.
#pragma once

#include "profile/tree.h"

// Adds nodes with their own costs and their calls to a tree that has only its root.
void estimate_tree(struct tree *tree, size_t event);
