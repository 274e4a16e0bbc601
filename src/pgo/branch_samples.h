// Reads the branch stacks in the text of `perf script --show-mmap-events -F ip,brstack`.
//
// Other columns and call stacks may be there too. The memory that this takes depends on the number
// of distinct branches, not on the length of the text.
#pragma once

#include "base/input.h"
#include "pgo/binary.h"
#include "pgo/traffic.h"

// `mapped_as` is the binary's name or path in the recording, or NULL to go by its build id and its
// own name. Fails unless some sample is in the binary; *samples is how many are.
struct error *branch_samples_read(struct input *input, struct binary *binary, const char *mapped_as,
				  struct traffic *out, uint64_t *samples);
