// GCC's AutoFDO file: little-endian numbers with no alignment, in sections. Version 3 adds a
// summary, the source file of each name, and the time of each function's first call.
#include "pgo/writers.h"

#define MAGIC 0x67636461
#define TAG_SUMMARY 0xa8000000
#define TAG_NAMES 0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES 0xae000000
#define INDIRECT_CALL_HISTOGRAM 3
#define UNKNOWN_FILE UINT32_MAX
#define UNKNOWN_TIME 0
#define MILLION 1000000

typedef ARRAY_OF(uint64_t) count_list;

static void write_u32(FILE *out, uint32_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static void write_u64(FILE *out, uint64_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

// GCC ignores a section's length.
static void begin_section(FILE *out, uint32_t tag)
{
	write_u32(out, tag);
	write_u32(out, 0);
}

static void write_place(FILE *out, struct line_place place)
{
	write_u32(out, (uint32_t)place.offset << 16 | place.discriminator);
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

static void gather_counts(const record_list *records, count_list *counts)
{
	ARRAY_FOR_EACH(record, *records) {
		ARRAY_FOR_EACH(line, (*record)->lines)
			ARRAY_ADD(*counts, line->count);
		gather_counts(&(*record)->inlined, counts);
	}
}

static int by_falling_count(const void *a, const void *b)
{
	return ORDER(*(const uint64_t *)b, *(const uint64_t *)a);
}

// For each share of the total: the least count of the hottest lines that make it up, and how many
// those are. GCC takes its threshold for hot code from these.
static void write_shares(FILE *out, const count_list *counts, uint64_t total)
{
	static const uint32_t millionths[] = { 10000,  100000, 200000, 300000, 400000, 500000,
					       600000, 700000, 800000, 900000, 950000, 990000,
					       999000, 999900, 999990, 999999 };
	write_u64(out, COUNT_OF(millionths));
	size_t taken = 0;
	uint64_t sum = 0;
	for (size_t i = 0; i < COUNT_OF(millionths); i++) {
		while (taken < counts->count && sum < (__uint128_t)total * millionths[i] / MILLION)
			sum += counts->items[taken++];
		write_u32(out, millionths[i]);
		write_u64(out, taken ? counts->items[taken - 1] : 0);
		write_u64(out, taken);
	}
}

static void write_summary(FILE *out, const record_list *functions)
{
	count_list counts = { 0 };
	gather_counts(functions, &counts);
	ARRAY_SORT(counts, by_falling_count);
	uint64_t total = 0, most_calls = 0;
	ARRAY_FOR_EACH(count, counts)
		total += *count;
	ARRAY_FOR_EACH(function, *functions)
		most_calls = MAX(most_calls, (*function)->head);

	write_u32(out, TAG_SUMMARY);
	write_u64(out, total);
	write_u64(out, counts.count ? counts.items[0] : 0);
	write_u64(out, most_calls);
	write_u64(out, counts.count);
	write_u64(out, functions->count);
	write_shares(out, &counts, total);
	free(counts.items);
}

// Functions of one name are one record, so no name has a source file.
static void write_names(FILE *out, const struct names *names, unsigned version)
{
	begin_section(out, TAG_NAMES);
	if (version >= 3)
		write_u32(out, 0);
	write_u32(out, names->all.count);
	ARRAY_FOR_EACH(name, names->all) {
		write_u32(out, name->size + 1);
		fwrite(name->bytes, name->size + 1, 1, out);
		if (version >= 3)
			write_u32(out, UNKNOWN_FILE);
	}
}

void autofdo_write(FILE *out, const struct sample_profile *profile, unsigned version)
{
	// GCC takes the number 0 for no name at all.
	CLEANUP(names_free) struct names names = { 0 };
	names_add(&names, "");
	ARRAY_FOR_EACH(name, profile->names.all)
		names_add(&names, name->bytes);

	write_u32(out, MAGIC);
	write_u32(out, version);
	write_u32(out, 0);
	if (version >= 3)
		write_summary(out, &profile->functions);
	write_names(out, &names, version);
	begin_section(out, TAG_FUNCTIONS);
	write_u32(out, profile->functions.count);
	ARRAY_FOR_EACH(function, profile->functions) {
		write_u64(out, (*function)->head);
		if (version >= 3)
			write_u64(out, UNKNOWN_TIME);
		write_record(out, *function, &names);
	}
	begin_section(out, TAG_MODULES);
	write_u32(out, 0);
}
