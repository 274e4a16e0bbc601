// A run: all the processes of one `count` command. Threads share this freely.
#pragma once

#include "count/config.h"

void run_start(const struct count_config *config, const struct process *first);

const char *run_id(void); // In each of its files, and in those of no other run.
int run_first_pid(void);

// The first process's exit status tells of every file that was lost. In these three, a sign of -1
// takes back what was added for an exec that then failed.
void run_add_lost_file(int sign);
void run_add_file(const struct process *process, const char *path, const struct profile *profile,
		  int sign);
void run_add_unprofiled_child(const char *path, int sign);

bool run_has_lost_files(void);
bool run_has_children(void); // Any that have written a file.

// Prints the summary, in which `ending` says what became of the first process.
void run_summarize(const struct process *first, const char *ending, bool children_live);
