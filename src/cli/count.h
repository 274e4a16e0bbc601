// The `count` command, for the stand-in `valgrind`.
#pragma once

#include "base/error.h"
#include "count/config.h"

struct error *count_run(char **words, enum dialect dialect, int *status);
void count_print_options(void);
