// The log of a run in Valgrind's place: lines that start with ==PID==, which front ends parse.
#pragma once

#include "count/config.h"
#include "launch/process.h"
#include "profile/profile.h"

// When a program starts or forks, and when it ends. Neither does anything for `everycall count`.
void valgrind_log_begin(const struct count_config *config, const struct process *process);
void valgrind_log_end(const struct count_config *config, const struct process *process,
		      const struct profile *totals);
