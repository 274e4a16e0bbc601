// Picks one binary's counts out of what the engine has counted in a process.
#pragma once

#include "launch/sink.h"
#include "pgo/exact.h"

void batch_add_counts(const struct count_batch *batch, const struct image *binary,
		      struct exact_counts *counts);
