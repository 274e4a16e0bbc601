#include "symbols/segments.h"

#include "base/memory.h"

#include <gelf.h>

struct code_bytes segments_code_at(Elf *elf, uint64_t address)
{
	size_t file_size;
	const uint8_t *file = (const uint8_t *)elf_rawfile(elf, &file_size);
	GElf_Phdr segment;
	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr, offset = segment.p_offset + inside;
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    inside < segment.p_filesz && offset < file_size)
			return (struct code_bytes){ file + offset, MIN(segment.p_filesz - inside,
								       file_size - offset) };
	}
	return (struct code_bytes){ 0 };
}
