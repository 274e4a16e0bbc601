// What the files in the process's directory of /proc would say without the translator.
#pragma once

#include "runtime/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct process_layout {
	uint64_t stack, break_start;
	uint64_t arguments, environment, environment_end;
	uint64_t auxv, auxv_end;
};

// For a kernel that cannot be told the layout.
void proc_text_use_layout(const struct process_layout *layout);

// Returns NULL if the kernel's text is right.
const struct proc_entry *proc_text_entry(const char *name);

// With the lock held. `fd` is the kernel's file. Returns 0 or a negative errno value.
long proc_text_make(const struct proc_entry *entry, int fd, struct buffer *out);
