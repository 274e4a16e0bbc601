// Finds an ELF file's code by its link-time address.
#pragma once

#include <libelf.h>
#include <stdint.h>

struct code_bytes {
	const uint8_t *bytes; // They last as long as the file is open.
	size_t size;
};

// The bytes from the address to the end of its executable segment; none if the file lacks them.
struct code_bytes segments_code_at(Elf *elf, uint64_t address);
