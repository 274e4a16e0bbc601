// The subcommands. Each takes the words after its name, and returns the exit status.
#pragma once

#include "base/error.h"

// The error, if there is one, is for the caller to print.
struct error *command_count(char **words, int *status);
struct error *command_control(char **words, int *status);
