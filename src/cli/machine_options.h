// The options of `count` that describe a machine: simulated caches, and the processor that the
// program sees. Each takes a struct count_config.
#pragma once

#include "base/options.h"

option_parser parse_instruction_cache, parse_data_cache, parse_last_level_cache, parse_cpu;
