// Unpacks compressed debug sections for libdw.
//
// libdw cannot read zstd, and would spend most of its time on zlib sections that lines do not need.
// This gives it a view of the file in which the sections for lines are plain and the rest absent.
#pragma once

#include "base/error.h"

#include <libelf.h>

struct unpacked {
	Elf *elf; // NULL if nothing was compressed.
	void *memory;
	size_t size;
};

struct error *unpack_debug_sections(Elf *elf, int fd, struct unpacked *out);
void unpack_free(struct unpacked *unpacked);
