// An ELF file that is mapped for reading.
#pragma once

#include "base/array.h"

#include <libelf.h>
#include <stdbool.h>
#include <sys/stat.h>

struct elf_file {
	Elf *elf;   // NULL if there is no file.
	char *path; // NULL for a file in memory.
	int fd;	    // -1 also if descriptors are scarce.
	struct stat status;
	ARRAY_OF(void *) buffers; // Memory that `elf` points into, which is freed with it.
};

#define NO_ELF_FILE ((struct elf_file){ .fd = -1 })

// Each takes its first argument. A negative descriptor gives NO_ELF_FILE.
struct elf_file elf_file_open(int fd, const char *path);
struct elf_file elf_file_of_memory(void *bytes, size_t size);
void elf_file_close(struct elf_file *file);

// Whether the two are one file, with no write to it between them.
bool status_is_same(const struct stat *a, const struct stat *b);

// Whether the file has changed since it was opened. It is mapped, so it must not be read then.
bool elf_file_is_overwritten(const struct elf_file *file);

// From now on, what is cut off a mapped file reads as zeros, where it would end the process by
// SIGBUS.
void elf_file_survive_truncation(void);
