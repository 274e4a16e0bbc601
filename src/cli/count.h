// The `count` command, for the stand-in `valgrind` and for `pgo`.
#pragma once

#include "base/error.h"
#include "count/config.h"

struct error *count_run(char **words, enum dialect dialect, int *status);
struct count_config count_default_config(void); // That of a command line with no options.
void count_print_options(void);
