// Turns the engine's samples of the heap into a profile's heap over the run.
#pragma once

#include "channel/heap.h"
#include "count/stack_tally.h"

// The table has been validated. The process has run `end` instructions in all.
void heap_history_add_to_profile(const struct heap_table *table, uint64_t end,
				 struct stack_tally *stacks);
