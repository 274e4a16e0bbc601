// Matches --fn-skip and --obj-skip, and remembers what each has matched in any process.
#pragma once

#include "launch/config.h"

bool skip_function(const struct count_config *config, const char *symbol);
bool skip_object(const struct count_config *config, const char *path); // Its links are resolved.

// Warns of each pattern that has matched nothing.
void skip_report_unmatched(const struct count_config *config);
