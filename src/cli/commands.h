// The subcommands. Each takes the words after its name, and returns the exit status.
#pragma once

#include "base/error.h"

// The error, if there is one, is for the caller to print.
struct error *command_count(char **words, int *status);
struct error *command_trace(char **words, int *status);
struct error *command_report(char **words, int *status);
struct error *command_diff(char **words, int *status);
struct error *command_view(char **words, int *status);
struct error *command_export(char **words, int *status);
struct error *command_pgo(char **words, int *status);
struct error *command_config(char **words, int *status);
struct error *command_control(char **words, int *status);

// The program is one of these if it is started under that name.
struct error *command_valgrind(char **words, int *status);
struct error *command_callgrind_control(char **words, int *status);
