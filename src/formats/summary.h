// The few lines that end a run: the total and the costliest functions.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

void summary_write(FILE *out, const struct profile *profile, size_t width);
