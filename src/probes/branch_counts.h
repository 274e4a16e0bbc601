// Finds the likely side of each branch for the second tier, from the counters of the flow.
#pragma once

#include <stdint.h>

void branch_counts_add_edge(uint32_t edge);
void branch_counts_forget_code(void);
