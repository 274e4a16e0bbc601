// Makes /proc/self describe the program rather than the engine.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct process_layout {
	uint64_t stack, break_start;
	uint64_t arguments, environment, environment_end;
	uint64_t auxv, auxv_end;
};

void proc_self_start(int program_fd, const char *path, const struct process_layout *layout);

// The program's own file if the path names /proc/self/exe, or else the path.
const char *proc_self_resolve(const char *path);

// Returns whether it has made the call. It may also just change the arguments.
bool proc_self_syscall(long number, uint64_t arguments[6], long *result);
