// Does the kernel's part of an exec: maps the program and its loader, and builds the first stack.
#pragma once

#include "engine/thread.h"

#include <elf.h>

struct invocation {
	const char *path;
	int fd; // Of the file, if the path may not lead to it; otherwise -1.
	char **arguments;
	char **environment;	  // Each entry is behind ENGINE_VARIABLE_PREFIX.
	const Elf64_auxv_t *auxv; // The engine's own.
};

uint64_t loader_auxv_value(const Elf64_auxv_t *auxv, uint64_t type);
const char *loader_variable(const struct invocation *invocation, const char *name); // "" if unset.

// Sets the thread's pc and stack pointer, or fails.
void loader_load(const struct invocation *invocation, struct thread *thread);
