// Follows section 6.2.4 of the DWARF standard, in its versions 2 to 5.
#include "symbols/line_header.h"

#include <dwarf.h>

struct reader {
	struct debug_info *info;
	struct cursor fields;
	size_t offset_size;
};

struct value {
	const char *text;
	uint64_t number;
};

static struct cursor section_from(const Elf_Data *data, uint64_t offset)
{
	if (!data || !data->d_buf)
		return (struct cursor){ (const uint8_t *)"", (const uint8_t *)"", true };
	struct cursor cursor = { data->d_buf, (const uint8_t *)data->d_buf + data->d_size };
	split_off(&cursor, offset);
	return cursor;
}

static const char *read_shared_text(struct reader *reader, uint64_t form)
{
	uint64_t offset = read_fixed(&reader->fields, reader->offset_size);
	struct debug_info *info = reader->info;
	if (form != DW_FORM_line_strp && form != DW_FORM_strp)
		return dwarf_getstring(info->shared_dwarf, offset, NULL);
	struct cursor strings = section_from(form == DW_FORM_strp ? debug_info_section(info, "str")
								  : info->line_strings,
					     offset);
	const char *text = read_text(&strings);
	return strings.overran ? NULL : text;
}

static struct value read_value(struct reader *reader, uint64_t form)
{
	struct cursor *fields = &reader->fields;
	switch (form) {
	case DW_FORM_string:
		return (struct value){ read_text(fields) };
	case DW_FORM_line_strp:
	case DW_FORM_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return (struct value){ read_shared_text(reader, form) };
	case DW_FORM_udata:
		return (struct value){ .number = read_leb128(fields, false) };
	case DW_FORM_data1:
		return (struct value){ .number = read_fixed(fields, 1) };
	case DW_FORM_data2:
		return (struct value){ .number = read_fixed(fields, 2) };
	case DW_FORM_data4:
		return (struct value){ .number = read_fixed(fields, 4) };
	case DW_FORM_data8:
		return (struct value){ .number = read_fixed(fields, 8) };
	case DW_FORM_data16:
		return (struct value){ .number = read_fixed(fields, 16) };
	case DW_FORM_block:
		split_off(fields, read_leb128(fields, false));
		return (struct value){ 0 };
	default:
		// Its size is unknown, so nothing after it can be read.
		split_off(fields, UINT64_MAX);
		return (struct value){ 0 };
	}
}

// From version 5, a list begins with the meaning and the form of each of its columns.
static bool read_described_entries(struct reader *reader, line_entries *out)
{
	struct cursor *fields = &reader->fields;
	unsigned column_count = read_fixed(fields, 1);
	struct {
		uint64_t meaning, form;
	} columns[UINT8_MAX];
	for (unsigned i = 0; i < column_count; i++) {
		columns[i].meaning = read_leb128(fields, false);
		columns[i].form = read_leb128(fields, false);
	}
	for (uint64_t left = read_leb128(fields, false); left; left--) {
		struct line_entry entry = { 0 };
		for (unsigned i = 0; i < column_count; i++) {
			struct value value = read_value(reader, columns[i].form);
			if (columns[i].meaning == DW_LNCT_path)
				entry.name = value.text;
			else if (columns[i].meaning == DW_LNCT_directory_index)
				entry.directory = value.number;
		}
		if (!entry.name || fields->overran)
			return false;
		ARRAY_ADD(*out, entry);
	}
	return true;
}

// Before version 5, both lists count from 1.
static void read_fixed_entries(struct cursor *fields, struct line_header *out)
{
	ARRAY_ADD(out->directories, { out->unit_directory });
	for (const char *name; *(name = read_text(fields));)
		ARRAY_ADD(out->directories, { name });
	ARRAY_ADD(out->files, { "???", UINT64_MAX });
	for (const char *name; *(name = read_text(fields));) {
		ARRAY_ADD(out->files, { name, read_leb128(fields, false) });
		read_leb128(fields, false); // Its time.
		read_leb128(fields, false); // Its size.
	}
}

bool line_header_read_fields(const struct debug_info *info, uint64_t offset,
			     struct line_header *out)
{
	struct cursor rest = section_from(info->line_tables, offset);
	const uint8_t *start = rest.next;
	uint64_t length = read_fixed(&rest, 4);
	*out = (struct line_header){ .offset_size = length == UINT32_MAX ? 8 : 4 };
	out->program = split_off(&rest, out->offset_size == 8 ? read_fixed(&rest, 8) : length);
	out->next_offset = offset + (rest.next - start);
	unsigned version = read_fixed(&out->program, 2);
	split_off(&out->program, version >= 5 ? 2 : 0); // The sizes of an address and of a segment.
	struct cursor fields =
		split_off(&out->program, read_fixed(&out->program, out->offset_size));

	out->version = version;
	out->instruction_size = read_fixed(&fields, 1);
	split_off(&fields, version >= 4 ? 2 : 1); // Operations in an instruction; default_is_stmt.
	out->line_base = (int8_t)read_fixed(&fields, 1);
	out->line_range = read_fixed(&fields, 1);
	out->opcode_base = read_fixed(&fields, 1);
	out->argument_counts = split_off(&fields, out->opcode_base - 1ul).next;
	out->lists = fields;
	return version >= 2 && version <= 5 && out->line_range && !fields.overran;
}

bool line_header_read(struct debug_info *info, struct unit *unit, struct line_header *out)
{
	Dwarf_Die *die = unit->die.addr ? &unit->die : NULL;
	*out = (struct line_header){ 0 };
	if (die && !dwarf_hasattr(die, DW_AT_stmt_list))
		return true;
	if (!line_header_read_fields(
		    info, die ? debug_info_number(die, DW_AT_stmt_list) : unit->line_table_offset,
		    out))
		return false;
	Dwarf_Attribute attribute;
	out->unit_directory = dwarf_formstring(dwarf_attr(die, DW_AT_comp_dir, &attribute)) ?: "";
	struct reader reader = { info, out->lists, out->offset_size };
	if (out->version < 5)
		read_fixed_entries(&reader.fields, out);
	else if (!read_described_entries(&reader, &out->directories) ||
		 !read_described_entries(&reader, &out->files))
		return false;
	if (!die && out->directories.count)
		out->unit_directory = out->directories.items[0].name;
	return !reader.fields.overran;
}

void line_header_free(struct line_header *header)
{
	free(header->directories.items);
	free(header->files.items);
}

static char *path_within(const char *directory, const char *name)
{
	return *name == '/' || !*directory ? format_text("%s", name)
					   : format_text("%s/%s", directory, name);
}

char *line_header_path(const struct line_header *header, uint32_t file)
{
	const struct line_entry *entry = &header->files.items[file];
	if (entry->directory >= header->directories.count)
		return path_within("", entry->name);
	CLEANUP(free_memory)
	char *path = path_within(header->directories.items[entry->directory].name, entry->name);
	// The unit's own directory may be relative, and must not come twice.
	size_t length = strlen(header->unit_directory);
	bool is_whole = strncmp(path, header->unit_directory, length) == 0 && path[length] == '/';
	return is_whole ? take(path) : path_within(header->unit_directory, path);
}
