// Runs a program on the translator, which then records its calls in place of hooks.
//
// The engine still needs a collector of `count` for its plans. That one writes nothing.
#pragma once

#include "symbols/functions.h"
#include "trace/launch.h"

// With the second, a child process that has hooks uses them, and runs natively.
program_starter start_translated, start_translated_until_hooks;

// Of enum range_flag.
unsigned translated_trace_flags(const struct piece *piece, bool is_main_program);
