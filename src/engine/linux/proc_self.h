// Makes the process's directory in /proc describe the program rather than the engine.
//
// A path can come there through descriptors, links and other mounts, so the engine looks at what a
// call has reached, not at how the path is spelled.
#pragma once

#include "engine/linux/own_program.h"
#include "engine/linux/proc_text.h"

void proc_self_start(int program_fd, const char *path, const struct process_layout *layout);

// Returns whether it has made the call.
bool proc_self_syscall(long number, const uint64_t arguments[6], long *result);

// For any other call, once the kernel has made it. Returns the result that the program gets.
long proc_self_after_syscall(long number, const uint64_t arguments[6], long result);

// Returns whether the path leads to the link "exe" of a profiled process, and then where that
// should lead.
bool proc_self_find_program(int at, const char *path, struct file_path *out);
