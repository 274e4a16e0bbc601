// Works out the events that every run of an instruction has, from its code alone.
#pragma once

#include "channel/simulation.h"
#include "probes/cycles/executing.h"

// Fills in the work that is pending at each position of the builder's fragment.
void work_note_fragment(const struct builder *builder, const struct step_timing *timings,
			struct work on_entry);
