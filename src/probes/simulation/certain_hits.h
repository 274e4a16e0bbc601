// Finds the data accesses that need no test.
//
// While a fragment accesses memory only through the same registers, and not far apart, each line
// that it touches stays the newest of its set. Another access to such a line changes nothing.
#pragma once

#include "probes/simulation/access_order.h"

// Takes them out of the order, whose tests have not yet been moved or grouped.
void certain_hits_remove(const struct builder *builder, struct access_order *order);
