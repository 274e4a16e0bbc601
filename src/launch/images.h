// The ELF files that the profiled processes map, each read once. Threads share these freely.
#pragma once

#include "count/config.h"
#include "symbols/image.h"

// The file that a process has open as `fd`, which it calls `path`. NULL if it is not an ELF file,
// or cannot be read.
struct image *images_of_file(int pid, int fd, const char *path, uint64_t inode,
			     const struct count_config *config);
struct image *images_of_vdso(void);
