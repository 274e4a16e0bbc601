// The options of `count` that describe a machine: simulated caches, and the processor that the
// program sees. Each takes a struct count_config.
#pragma once

#include "base/options.h"

option_parser parse_instruction_cache, parse_data_cache, parse_last_level_cache, parse_cpu;
option_parser parse_write_backs, parse_prefetches, parse_line_use;

struct simulation;

// After all options: drops those that need the caches if these are off, and checks the rest.
struct error *settle_simulation(struct simulation *simulation, const struct simulation *initial);
