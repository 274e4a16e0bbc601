// What the engine tells the simulated caches and branch predictor. Its lock is held.
#pragma once

#include "channel/slot.h"

void probe_start_simulation(void); // Again whenever instrumentation starts.
void probe_reset_simulators(struct slot *slot);
void probe_copy_simulators(struct slot *to, const struct slot *from);
void probe_thread_resumes(struct slot *slot); // At any position of a fragment. Needs no lock.

// The collector is about to read the counts, and the other threads are stopped.
void probe_counts_are_due(struct slot *slot);
