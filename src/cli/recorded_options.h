// The options of `count` that a profile records, so that `diff` can tell runs that are not alike.
#pragma once

#include "base/options.h"
#include "count/config.h"

// Those that change the counts and differ from `defaults`, spelled as on a command line. What other
// options imply is included. The table's offsets are those in a struct count_config.
word_list recorded_options(const struct option_spec *table, const struct count_config *config,
			   const struct count_config *defaults);
