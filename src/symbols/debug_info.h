// The DWARF of one ELF file, unpacked, and its compilation units. Not for concurrent use.
#pragma once

#include "symbols/unpack.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

// Far beyond real programs; it only keeps a damaged file from exhausting the stack.
#define DEEPEST_ENTRY 2000

struct debug_info {
	Dwarf *dwarf; // NULL if it is too damaged to open.
	const char *path;
	bool warned;
	struct unpacked unpacked;
	Elf_Data *line_tables, *line_strings; // Either may be NULL.
};

bool debug_info_exists(Elf *elf);

// Damage draws one warning, which names `path`.
void debug_info_open(Elf *elf, int fd, const char *path, struct debug_info *out);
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
