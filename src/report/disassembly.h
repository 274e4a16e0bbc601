// The instructions of an object that a profile names, by link-time address.
#pragma once

#include "report/source.h"

#include <libelf.h>
#include <stdbool.h>

struct disassembly {
	enum file_state state; // Missing also if it is not an x86-64 ELF file.
	int fd;
	Elf *elf;
};

struct instruction_text {
	char text[96]; // In AT&T syntax.
	unsigned length;
};

// `written` is the profile's time, or 0.
struct disassembly disassembly_open(const char *path, time_t written);
void disassembly_close(struct disassembly *disassembly); // For CLEANUP too.

// Returns false if the object has no instruction there.
bool disassembly_at(const struct disassembly *disassembly, uint64_t address,
		    struct instruction_text *out);
