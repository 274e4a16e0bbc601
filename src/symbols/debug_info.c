#include "symbols/debug_info.h"

#include "base/log.h"
#include "base/memory.h"
#include "symbols/debug_file.h"
#include "symbols/sections.h"
#include "symbols/unpack.h"

#include <dwarf.h>

void debug_info_warn_of_damage(struct debug_info *info, const char *cause)
{
	if (!info->warned)
		log_warning("the debug information of %s is damaged (%s); some lines are missing",
			    info->path, cause);
	info->warned = true;
}

// Returns whether there was no error.
static bool check(struct debug_info *info, struct error *error)
{
	bool is_well = !error;
	if (error)
		debug_info_warn_of_damage(info, error_text(error));
	error_free(error);
	return is_well;
}

Elf_Data *debug_info_section(struct debug_info *info, const char *name)
{
	CLEANUP(free_memory) char *usual = format_text(".debug_%s", name);
	CLEANUP(free_memory) char *older = format_text(".zdebug_%s", name);
	check(info, unpack_section(info->file, usual));
	GElf_Shdr header;
	Elf_Scn *section = section_named(info->file->elf, usual, &header);
	// libdw unpacks the sections of the older kind when it opens the file.
	if (!section && info->dwarf)
		section = section_named(info->file->elf, older, &header);
	return elf_getdata(section, NULL);
}

void debug_info_open_lines(struct debug_info *info)
{
	info->line_tables = debug_info_section(info, "line");
	info->line_strings = debug_info_section(info, "line_str");
}

static Dwarf *open_dwarf(struct debug_info *info, struct elf_file *file)
{
	if (!check(info, unpack_for_libdw(file)))
		return NULL;
	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (!dwarf)
		debug_info_warn_of_damage(info, dwarf_errmsg(-1));
	return dwarf;
}

static void open_entries(struct debug_info *info)
{
	info->is_open = true;
	info->dwarf = open_dwarf(info, info->file);
	info->shared_file =
		info->dwarf ? debug_file_open_shared(info->file, info->dwarf) : NO_ELF_FILE;
	if (info->shared_file.elf && (info->shared_dwarf = open_dwarf(info, &info->shared_file)))
		dwarf_setalt(info->dwarf, info->shared_dwarf);
	debug_info_open_lines(info);
}

void debug_info_close(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	dwarf_end(info->shared_dwarf);
	if (info->is_open)
		elf_file_close(&info->shared_file);
}

bool debug_info_next_unit(struct debug_info *info, Dwarf_CU **cursor, Dwarf_Die *unit)
{
	if (!info->is_open)
		open_entries(info);
	while (info->dwarf) {
		uint8_t type;
		int status = dwarf_get_units(info->dwarf, *cursor, cursor, NULL, &type, unit, NULL);
		if (status < 0)
			debug_info_warn_of_damage(info, dwarf_errmsg(-1));
		if (status != 0)
			break;
		if (!unit->addr)
			debug_info_warn_of_damage(info, "a unit has an unknown version");
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			return true;
	}
	return false;
}

bool debug_info_entries(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *entries)
{
	uint8_t type = 0;
	*entries = (Dwarf_Die){ 0 };
	dwarf_cu_info(unit->cu, NULL, &type, NULL, entries, NULL, NULL, NULL);
	if (type != DW_UT_skeleton)
		*entries = *unit;
	if (!entries->addr && !info->warned)
		log_warning(
			"a .dwo file of %s is missing, and with it its inlined functions and types",
			info->path);
	info->warned |= !entries->addr;
	return entries->addr;
}

const char *debug_info_symbol(Dwarf_Die *die)
{
	static const unsigned kinds[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		Dwarf_Attribute attribute;
		const char *name =
			dwarf_formstring(dwarf_attr_integrate(die, kinds[i], &attribute));
		if (name)
			return name;
	}
	return NULL;
}

uint64_t debug_info_number(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute found;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &found), &value) == 0 ? value
											  : 0;
}
