// The DWARF of one ELF file, which is unpacked as far as it is needed. Not for concurrent use.
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

// Far beyond real programs; it only keeps a damaged file from exhausting the stack.
#define DEEPEST_ENTRY 2000

// Only the first two need be set. Damage draws one warning, which names `path`.
struct debug_info {
	struct elf_file *file;
	const char *path;
	bool warned, is_open;
	Dwarf *dwarf; // NULL until units are asked for, and if it is too damaged to open.
	struct elf_file shared_file;
	Dwarf *shared_dwarf;
	Elf_Data *line_tables, *line_strings; // After debug_info_open_lines(); either may be NULL.
};

void debug_info_open_lines(struct debug_info *info);

// A section's plain bytes, or NULL. The name has no ".debug_".
Elf_Data *debug_info_section(struct debug_info *info, const char *name);

void debug_info_close(struct debug_info *info);
void debug_info_warn_of_damage(struct debug_info *info, const char *cause);

// Steps a cursor, from NULL, through the units that can have code.
bool debug_info_next_unit(struct debug_info *info, Dwarf_CU **cursor, Dwarf_Die *unit);

// A unit's entries are in a .dwo file if it is split. Warns and returns false if that is missing.
bool debug_info_entries(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *entries);

// Of a function or an inlined call: its linkage name, or else its plain one, or else NULL.
const char *debug_info_symbol(Dwarf_Die *die);

// A constant attribute of the entry or of those that it completes; 0 if there is none.
uint64_t debug_info_number(Dwarf_Die *die, unsigned attribute);

// The linker puts the code that it drops at 0 or 1, where it would cover real code.
static inline bool is_dropped_address(uint64_t address)
{
	return address <= 1;
}
