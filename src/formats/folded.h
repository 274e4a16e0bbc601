// Writes folded stacks: one line for each, as "main;parse;next 120".
#pragma once

#include "profile/tree.h"

#include <stdio.h>

void folded_write(FILE *out, const struct tree *tree, size_t event);
