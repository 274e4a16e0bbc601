// The options of `count` that name functions. Each is an option_parser for a struct count_config.
#pragma once

#include "base/options.h"

option_parser parse_fn_skip, parse_toggle_collect, parse_dump_before, parse_dump_after,
	parse_zero_before, parse_separate_for_function, parse_separate_par, parse_heap_allocator;
