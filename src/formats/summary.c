#include "formats/summary.h"

#include "base/text.h"

#include <string.h>

#define ROWS 10
#define SHORTEST_NAME 24

struct row {
	uint32_t object, name;
	uint64_t instructions;
};

static int costliest_first(const void *left, const void *right)
{
	const struct row *a = left, *b = right;
	return ORDER(b->instructions, a->instructions) ?: ORDER(a->name, b->name);
}

void summary_write(FILE *out, const struct profile *profile, size_t width)
{
	// A function's recursion levels share a row.
	struct names names = { 0 }, row_numbers = { 0 };
	CLEANUP(free_memory) struct row *rows = allocate(profile->functions.count, sizeof(*rows));
	struct row *row = NULL;
	ARRAY_FOR_EACH(cost, profile->costs) {
		if (!row || cost->place.function != cost[-1].place.function) {
			const struct function *function =
				&profile->functions.items[cost->place.function];
			const char *name = names_text(&profile->names, function->name);
			size_t length = strlen(name);
			length -= length > 2 && strcmp(name + length - 2, "'2") == 0 ? 2 : 0;
			struct function key = { function->object, function->file,
						names_add_bytes(&names, name, length) };
			row = &rows[names_add_bytes(&row_numbers, &key, sizeof(key))];
			row->object = key.object;
			row->name = key.name;
		}
		row->instructions += profile_amounts(profile, cost->amounts)[0];
	}
	qsort(rows, row_numbers.all.count, sizeof(*rows), costliest_first);

	char buffer[GROUPED_SIZE];
	uint64_t total = profile_total(profile, 0);
	int digits = (int)strlen(text_grouped(total, buffer));
	fprintf(out, "  %s  100.0%%  instructions in all\n", text_grouped(total, buffer));
	const char *stripped = NULL;
	for (row = rows; row < rows + MIN(ROWS, row_numbers.all.count); row++) {
		const char *name = names_text(&names, row->name);
		const char *object = text_base_name(names_text(&profile->names, row->object));
		size_t taken = digits + strlen(object) + sizeof("    100.0%  ...  []");
		int length =
			(int)text_fitting_length(name, MAX(width, taken + SHORTEST_NAME) - taken);
		fprintf(out, "  %*s  %5.1f%%  %.*s%s  [%s]\n", digits,
			text_grouped(row->instructions, buffer),
			100.0 * (double)row->instructions / (double)total, length, name,
			name[length] ? "..." : "", object);
		if (!stripped && row->object && strncmp(name, "0x", 2) == 0)
			stripped = object;
	}
	if (stripped)
		fprintf(out,
			"  %s is stripped; install its debug symbols to get names for these "
			"addresses\n",
			stripped);
	names_free(&names);
	names_free(&row_numbers);
}
