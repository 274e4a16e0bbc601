// Names of output files: %p is the process id, %n its number, %q{VAR} a variable and %% a percent
// sign.
#pragma once

#include "base/error.h"
#include "launch/process.h"

// Refuses a malformed pattern, and one with a variable that is not set unless children may set it.
struct error *file_name_check(const char *pattern, const struct process *process,
			      bool children_may_set);

// The pattern has been checked. A child's name gains .PID if it would not have the id otherwise.
char *file_name_expand(const char *pattern, const struct process *process);
