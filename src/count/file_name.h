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

// Returns a pattern that stands for just this path.
char *file_name_as_pattern(const char *path);

// No file of a run may replace another, though ids repeat in PID namespaces, and a dump's number
// can be a child's id. So each file claims its name, and gets NAME+2, NAME+3 and so on if that is
// taken.
char *file_name_claim(const char *wanted, const struct process *process);

// Keeps the name for that process to claim, also if it has claimed it before.
void file_name_reserve(const char *name, const struct process *process);
