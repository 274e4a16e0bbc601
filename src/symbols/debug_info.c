#include "symbols/debug_info.h"

#include "base/log.h"
#include "base/memory.h"
#include "symbols/sections.h"

#include <dwarf.h>

bool debug_info_exists(Elf *elf)
{
	GElf_Shdr header;
	return section_named(elf, ".debug_info", &header) ||
	       section_named(elf, ".zdebug_info", &header);
}

void debug_info_warn_of_damage(struct debug_info *info, const char *cause)
{
	if (!info->warned)
		log_warning("the debug information of %s is damaged (%s); some lines are missing",
			    info->path, cause);
	info->warned = true;
}

// libdw has unpacked those of the older, compressed kind.
static Elf_Data *section_data(Dwarf *dwarf, const char *name, const char *compressed_name)
{
	GElf_Shdr header;
	Elf *elf = dwarf_getelf(dwarf);
	return elf_getdata(section_named(elf, name, &header)
				   ?: section_named(elf, compressed_name, &header),
			   NULL);
}

void debug_info_open(Elf *elf, int fd, const char *path, struct debug_info *out)
{
	*out = (struct debug_info){ .path = path };
	struct error *error = unpack_debug_sections(elf, fd, &out->unpacked);
	if (error)
		debug_info_warn_of_damage(out, error_text(error));
	else if (!(out->dwarf = dwarf_begin_elf(out->unpacked.elf ?: elf, DWARF_C_READ, NULL)))
		debug_info_warn_of_damage(out, dwarf_errmsg(-1));
	error_free(error);
	if (!out->dwarf)
		return;
	out->line_tables = section_data(out->dwarf, ".debug_line", ".zdebug_line");
	out->line_strings = section_data(out->dwarf, ".debug_line_str", ".zdebug_line_str");
}

void debug_info_close(struct debug_info *info)
{
	dwarf_end(info->dwarf);
	unpack_free(&info->unpacked);
}

bool debug_info_next_unit(struct debug_info *info, Dwarf_CU **cursor, Dwarf_Die *unit)
{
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
