// The totals and miss rates of a simulation, in the rows that Valgrind's front ends read.
#pragma once

#include "profile/profile.h"

#include <stdio.h>

// Each line starts with the prefix. Writes nothing unless the profile has simulated events.
void event_table_write(FILE *out, const char *prefix, const struct profile *profile);
