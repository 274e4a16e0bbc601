// Finds sections. Each returns NULL if there is none, and otherwise fills in the header.
#pragma once

#include <gelf.h>
#include <stdbool.h>

Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header);
Elf_Scn *section_of_type(Elf *elf, unsigned type, GElf_Shdr *header);

// Whether the section is executable, and no larger than the file.
bool section_is_code(Elf *elf, const GElf_Shdr *header);

bool sections_have_debug_info(Elf *elf);
