#include "formats/heap_summary.h"

#include "base/byte_size.h"
#include "base/text.h"
#include "profile/function_name.h"
#include "profile/owner.h"
#include "profile/short_name.h"
#include "profile/stacks.h"

#include <string.h>

#define ROWS 6
#define SHORTEST_NAME 24
#define PEAK_COLUMN 3

static const char *const events[HEAP_SUMMARY_COLUMNS] = { "Allocs", "AllocBytes", "TempAllocs",
							  "PeakBytes", "LeakBytes" };

static struct heap_row *row_of(struct heap_summary *summary, const struct profile *profile,
			       const struct function *function)
{
	// A function's recursion levels and callers share a row, as they do in a report.
	const char *name = profile_text(profile, function->name);
	size_t length = function_name_base(name, &(bool){ false });
	uint32_t key[] = { names_add(&summary->names, profile_text(profile, function->object)),
			   names_add_bytes(&summary->names, name, length) };
	uint32_t row = names_add_bytes(&summary->row_numbers, key, sizeof(key));
	if (row == summary->rows.count)
		ARRAY_ADD(summary->rows, { .object = key[0], .name = key[1] });
	return &summary->rows.items[row];
}

void heap_summary_add(struct heap_summary *summary, const struct profile *profile, int sign)
{
	CLEANUP(free_memory) uint32_t *owners = owner_find_stacks(profile);
	size_t first_event = profile_find_event(profile, events[0]);
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		const uint64_t *amounts = stacks_amounts(profile, i) + first_event;
		if (amounts_are_zero(amounts, HEAP_SUMMARY_COLUMNS))
			continue;
		uint32_t owner = profile->stacks.items[owners[i]].function;
		struct heap_row *row = row_of(summary, profile, &profile->functions.items[owner]);
		for (size_t column = 0; column < HEAP_SUMMARY_COLUMNS; column++) {
			row->amounts[column] += sign * amounts[column];
			summary->totals.amounts[column] += sign * amounts[column];
		}
	}
	summary->peak_count += profile_total(profile, first_event + PEAK_COLUMN) ? sign : 0;
}

// The sum of its shares of the five totals, so that the leader of any column comes early.
static double weight_of(const struct heap_row *row, const struct heap_row *totals)
{
	double weight = 0;
	for (size_t column = 0; column < HEAP_SUMMARY_COLUMNS; column++)
		weight += percent_of(row->amounts[column], totals->amounts[column]);
	return weight;
}

static int heaviest_first(const void *left, const void *right, void *totals)
{
	const struct heap_row *a = left, *b = right;
	return ORDER(weight_of(b, totals), weight_of(a, totals)) ?: ORDER(a->name, b->name);
}

static const char *spell(const struct heap_row *row, size_t column, char buffer[GROUPED_SIZE])
{
	return event_is_in_bytes(events[column]) ? byte_size_format(row->amounts[column], buffer)
						 : text_grouped(row->amounts[column], buffer);
}

// Writes the headings if there is no row. Returns the width of what it has written.
static size_t write_numbers(FILE *out, const struct heap_summary *summary,
			    const struct heap_row *row)
{
	size_t written = 0;
	for (size_t column = 0; column < HEAP_SUMMARY_COLUMNS; column++) {
		char buffer[GROUPED_SIZE];
		size_t width = strlen(spell(&summary->totals, column, buffer));
		written += fprintf(out, "  %*s", (int)MAX(width, strlen(events[column])),
				   row ? spell(row, column, buffer) : events[column]);
	}
	return written;
}

static void write_owner(FILE *out, const struct heap_summary *summary, const struct heap_row *row,
			size_t width)
{
	CLEANUP(free_memory) char *whole = text_printable(names_text(&summary->names, row->name));
	CLEANUP(free_memory) char *name = short_name_everyday(whole);
	CLEANUP(free_memory)
	char *object = text_printable(text_base_name(names_text(&summary->names, row->object)));
	size_t taken = write_numbers(out, summary, row) + strlen(object) + sizeof("    []");
	CLEANUP(free_memory)
	char *label = short_name(name, MAX(width, taken + SHORTEST_NAME) - taken);
	fprintf(out, "  %s  [%s]\n", label, object);
}

void heap_summary_write(FILE *out, const struct heap_summary *summary, size_t width)
{
	size_t count = summary->rows.count;
	CLEANUP(free_memory) struct heap_row *rows = allocate(count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[i] = summary->rows.items[i];
	qsort_r(rows, count, sizeof(*rows), heaviest_first, (void *)&summary->totals);

	write_numbers(out, summary, NULL);
	fputc('\n', out);
	write_numbers(out, summary, &summary->totals);
	if (summary->peak_count > 1)
		fprintf(out, "  in all, with the sum of %d peaks\n", summary->peak_count);
	else
		fputs("  in all\n", out);
	for (size_t i = 0; i < MIN(ROWS, count) && weight_of(&rows[i], &summary->totals) > 0; i++)
		write_owner(out, summary, &rows[i], width);
}
