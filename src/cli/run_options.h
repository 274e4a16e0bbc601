// The options of `count` that say how threads run, and when and what they collect. Each takes a
// struct count_config.
#pragma once

#include "base/options.h"

option_parser parse_threads, parse_fair_scheduling;
option_parser parse_scope, parse_instrumentation, parse_time_unit;
