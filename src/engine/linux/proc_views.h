// The open files of /proc whose text the engine corrects. The program has the kernel's descriptor,
// and the engine answers the calls that read it.
#pragma once

#include "engine/linux/proc_text.h"

#include <sys/stat.h>

void proc_views_add(int fd, const struct stat *status, const struct proc_entry *entry);

// Returns whether it has made the call.
bool proc_views_syscall(long number, const uint64_t arguments[6], long *result);

// Notes a new descriptor for such a file, after a call that has succeeded.
void proc_views_after_syscall(long number, const uint64_t arguments[6], long result);
