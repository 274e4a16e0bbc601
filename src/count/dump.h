// Dumps: writes what a client has counted as the parts of a profile. A sink gets the counts
// instead.
//
// These functions log their errors, and tell the run of each file that is written or lost.
#pragma once

#include "count/account.h"

// At the program's request or at an option's. Unless the cause is to write nothing, this writes a
// part; then it forgets the costs.
void dump_and_zero(struct account *account, struct dump_arguments arguments);

void dump_ending_thread(struct account *account, uint32_t slot);

// `ending` says how the program ended. If it was `killed`, its threads had no warning.
void dump_last_part(struct account *account, const char *ending, bool killed);

// The part goes in a file of its own, so that it can be taken back if the exec fails.
void dump_before_exec(struct account *account, const char *path);
void dump_take_back(struct account *account);
