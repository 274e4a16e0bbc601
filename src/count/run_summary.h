// What `count` prints at the end: the sums over all files of the run. Threads share this freely.
#pragma once

#include "count/config.h"

void run_summary_start(const struct count_config *config);

// A sign of -1 takes back what was added for an exec that then failed.
void run_summary_add_file(const struct process *process, const char *path,
			  const struct profile *profile, int sign);
void run_summary_add_unprofiled_child(const char *path, int sign);

bool run_summary_has_children(void); // Any that have written a file.

// `ending` says what became of the first process.
void run_summary_write(const struct process *first, const char *ending, bool children_live);
