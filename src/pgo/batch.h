// Picks one binary's counts out of what the engine has counted in a process.
#pragma once

#include "count/sink.h"
#include "pgo/exact.h"

// The objects that the batch marks as wanted are the binary.
void batch_add_counts(const struct count_batch *batch, struct exact_counts *counts);
