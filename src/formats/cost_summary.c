#include "formats/cost_summary.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/runtime_hint.h"
#include "profile/short_name.h"

#include <string.h>

#define ROWS 10
#define SHORTEST_NAME 24

static struct cost_row *row_of(struct cost_summary *summary, const struct profile *profile,
			       const struct function *function)
{
	// A function's recursion levels and callers share a row, as they do in a report.
	const char *name = profile_text(profile, function->name);
	size_t length = function_name_base(name, &(bool){ false });
	struct function key = {
		.object = names_add(&summary->names, profile_text(profile, function->object)),
		.file = names_add(&summary->names, profile_text(profile, function->file)),
		.name = names_add_bytes(&summary->names, name, length),
	};
	uint32_t row = names_add_bytes(&summary->row_numbers, &key, sizeof(key));
	if (row == summary->rows.count)
		ARRAY_ADD(summary->rows, { key.object, key.name });
	return &summary->rows.items[row];
}

void cost_summary_add(struct cost_summary *summary, const struct profile *profile, int sign)
{
	struct cost_row *row = NULL;
	ARRAY_FOR_EACH(entry, profile->costs) {
		uint32_t function = entry->place.function;
		if (!row || function != entry[-1].place.function)
			row = row_of(summary, profile, &profile->functions.items[function]);
		uint64_t cost = sign * profile_amounts(profile, entry->amounts)[summary->event];
		row->cost += cost;
		summary->total += cost;
	}
}

static int costliest_first(const void *left, const void *right)
{
	const struct cost_row *a = left, *b = right;
	return ORDER(b->cost, a->cost) ?: ORDER(a->name, b->name);
}

static size_t width_of_numbers(const struct cost_summary *summary)
{
	char digits[GROUPED_SIZE];
	return strlen(text_grouped(summary->total, digits));
}

void cost_summary_write_share(FILE *out, const struct cost_summary *summary, uint64_t cost,
			      const char *label)
{
	char digits[GROUPED_SIZE];
	CLEANUP(free_memory) char *line = text_printable(label);
	fprintf(out, "  %*s  %5.1f%%  %s\n", (int)width_of_numbers(summary),
		text_grouped(cost, digits), summary->total ? percent_of(cost, summary->total) : 100,
		line);
}

static void write_function(FILE *out, const struct cost_summary *summary,
			   const struct cost_row *row, size_t width)
{
	CLEANUP(free_memory) char *whole = text_printable(names_text(&summary->names, row->name));
	const char *object = text_base_name(names_text(&summary->names, row->object));
	size_t taken = width_of_numbers(summary) + strlen(object) + sizeof("    100.0%    []");
	CLEANUP(free_memory)
	char *name = short_name(whole, MAX(width, taken + SHORTEST_NAME) - taken);
	CLEANUP(free_memory) char *label = format_text("%s  [%s]", name, object);
	cost_summary_write_share(out, summary, row->cost, label);
}

void cost_summary_write(FILE *out, const struct cost_summary *summary, size_t width)
{
	size_t count = summary->rows.count;
	CLEANUP(free_memory) struct cost_row *rows = allocate(count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[i] = summary->rows.items[i];
	qsort(rows, count, sizeof(*rows), costliest_first);

	cost_summary_write_share(out, summary, summary->total, summary->total_label);
	const char *stripped = NULL;
	for (size_t i = 0; i < MIN(ROWS, count) && rows[i].cost; i++) {
		write_function(out, summary, &rows[i], width);
		const char *object = names_text(&summary->names, rows[i].object);
		if (!stripped && strcmp(object, UNKNOWN_NAME) != 0 &&
		    text_after(names_text(&summary->names, rows[i].name), "0x"))
			stripped = text_base_name(object);
	}
	const char *hint = count ? runtime_hint(names_text(&summary->names, rows->name),
						names_text(&summary->names, rows->object))
				 : NULL;
	if (hint)
		fprintf(out, "  %s\n", hint);
	if (stripped)
		fprintf(out,
			"  %s is stripped; install its debug symbols to get names for these "
			"addresses\n",
			stripped);
}
