// The ELF files that the profiled processes map, each read once. Threads share these freely.
#pragma once

#include "symbols/image.h"

// Called before the first image is opened, if at all. With `indexes_ahead`, a thread prepares each
// image's lines in the background.
void images_configure(bool with_inlined, bool indexes_ahead);

// Takes the descriptor of the file that has this path. NULL if it is not an ELF file.
struct image *images_of_descriptor(int fd, const char *path);

// The file that a process has open as `fd`, which it calls `path`. NULL if it is not an ELF file,
// or cannot be read.
struct image *images_of_file(int pid, int fd, const char *path, uint64_t inode);
struct image *images_of_vdso(void);
