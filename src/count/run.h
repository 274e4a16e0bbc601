// A run: all the processes of one `count` command. Threads share this freely.
#pragma once

#include <stdbool.h>

void run_start(int pid); // That of the first process.

const char *run_id(void); // In each of its files, and in those of no other run.
int run_first_pid(void);

// The first process's exit status tells of every file that was lost. A sign of -1 takes back what
// was added for an exec that then failed.
void run_add_lost_file(int sign);
bool run_has_lost_files(void);
