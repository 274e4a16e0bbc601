#include "symbols/sections.h"

#include <string.h>

// Empty if the name is damaged.
static const char *section_name(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	return (elf_getshdrstrndx(elf, &names) == 0 ? elf_strptr(elf, names, header->sh_name)
						    : NULL)
		       ?: "";
}

Elf_Scn *section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    strcmp(section_name(elf, header), name) == 0)
			return section;
	return NULL;
}

Elf_Scn *section_of_type(Elf *elf, unsigned type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	return NULL;
}

bool section_is_code(Elf *elf, const GElf_Shdr *header)
{
	size_t size = 0;
	elf_rawfile(elf, &size);
	return header->sh_flags & SHF_EXECINSTR && header->sh_size <= size &&
	       header->sh_addr >> 47 == 0;
}

bool sections_have_debug_info(Elf *elf)
{
	GElf_Shdr header;
	return section_named(elf, ".debug_info", &header) ||
	       section_named(elf, ".zdebug_info", &header);
}
