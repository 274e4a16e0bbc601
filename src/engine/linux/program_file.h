// Finds out what running a file means, as the kernel's execve does.
#pragma once

#include <elf.h>
#include <limits.h>
#include <stdbool.h>

#define MOST_PROGRAM_HEADERS 128
#define MOST_SCRIPT_LEVELS 5 // As in the kernel.
#define SCRIPT_LINE_SIZE 256

struct elf_file {
	int fd;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_PROGRAM_HEADERS];
};

struct script_line {
	char text[SCRIPT_LINE_SIZE + 1];
	const char *interpreter, *option; // The option may be NULL.
};

struct program_file {
	struct elf_file program, loader; // The loader's descriptor is -1 for a static program.
	struct script_line scripts[MOST_SCRIPT_LEVELS]; // The user's own file first.
	unsigned script_count;

	// Why it cannot be profiled.
	int status;
	bool runs_natively;
	char problem[PATH_MAX + 256];
};

// Returns false, with nothing left open, if the file cannot be profiled.
bool program_file_open(const char *path, struct program_file *file);
void program_file_close(struct program_file *file);
