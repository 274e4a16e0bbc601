// GCC's AutoFDO file, version 2: little-endian numbers with no alignment, in three sections.
#include "pgo/writers.h"

#define MAGIC 0x67636461
#define VERSION 2
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define INDIRECT_CALL_HISTOGRAM 3

static void write_u32(FILE *out, uint32_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void write_u64(FILE *out, uint64_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

// GCC ignores a section's length.
static void begin_section(FILE *out, uint32_t tag, uint32_t item_count)
{
	write_u32(out, tag);
	write_u32(out, 0);
	write_u32(out, item_count);
}

static void write_place(FILE *out, struct line_place place)
{
	write_u32(out, (uint32_t)place.offset << 16);
}

static void write_record(FILE *out, const struct record *record, struct names *names)
{
	write_u32(out, names_add(names, record->name));
	write_u32(out, record->lines.count);
	write_u32(out, record->inlined.count);
	ARRAY_FOR_EACH(line, record->lines) {
		write_place(out, line->place);
		write_u32(out, line->target_count);
		write_u64(out, line->count);
		for (uint32_t i = 0; i < line->target_count; i++) {
			const struct call_target *target =
				&record->targets.items[line->first_target + i];
			write_u32(out, INDIRECT_CALL_HISTOGRAM);
			write_u64(out, names_add(names, target->name));
			write_u64(out, target->count);
		}
	}
	ARRAY_FOR_EACH(inlined, record->inlined) {
		write_place(out, (*inlined)->place);
		write_record(out, *inlined, names);
	}
}

void autofdo_write(FILE *out, const struct sample_profile *profile)
{
	// GCC takes the number 0 for no name at all.
	struct names names = { 0 };
	names_add(&names, "");
	ARRAY_FOR_EACH(name, profile->names.all)
		names_add(&names, name->bytes);

	write_u32(out, MAGIC);
	write_u32(out, VERSION);
	write_u32(out, 0);
	begin_section(out, TAG_NAMES, names.all.count);
	ARRAY_FOR_EACH(name, names.all) {
		write_u32(out, name->size + 1);
		fwrite(name->bytes, name->size + 1, 1, out);
	}
	begin_section(out, TAG_FUNCTIONS, profile->functions.count);
	ARRAY_FOR_EACH(function, profile->functions) {
		write_u64(out, (*function)->head);
		write_record(out, *function, &names);
	}
	begin_section(out, TAG_MODULES, 0);
	names_free(&names);
}
