#include "formats/summary.h"

#include "base/text.h"
#include "profile/runtime_hint.h"

#include <string.h>

#define ROWS 10
#define SHORTEST_NAME 24

static struct ranked_function *row_of(struct ranking *ranking, const struct profile *profile,
				      const struct function *function)
{
	// A function's recursion levels share a row.
	const char *name = profile_text(profile, function->name);
	size_t length = strlen(name) - (text_ends_with(name, "'2") ? strlen("'2") : 0);
	struct function key = {
		.object = names_add(&ranking->names, profile_text(profile, function->object)),
		.file = names_add(&ranking->names, profile_text(profile, function->file)),
		.name = names_add_bytes(&ranking->names, name, length),
	};
	uint32_t row = names_add_bytes(&ranking->row_numbers, &key, sizeof(key));
	if (row == ranking->rows.count)
		ARRAY_ADD(ranking->rows, { key.object, key.name });
	return &ranking->rows.items[row];
}

void ranking_add(struct ranking *ranking, const struct profile *profile, int sign)
{
	struct ranked_function *row = NULL;
	ARRAY_FOR_EACH(entry, profile->costs) {
		uint32_t function = entry->place.function;
		if (!row || function != entry[-1].place.function)
			row = row_of(ranking, profile, &profile->functions.items[function]);
		uint64_t cost = sign * profile_amounts(profile, entry->amounts)[ranking->event];
		row->cost += cost;
		ranking->total += cost;
	}
}

static int costliest_first(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;
	return ORDER(b->cost, a->cost) ?: ORDER(a->name, b->name);
}

static size_t width_of_numbers(const struct ranking *ranking)
{
	char digits[GROUPED_SIZE];
	return strlen(text_grouped(ranking->total, digits));
}

void ranking_write_share(FILE *out, const struct ranking *ranking, uint64_t cost, const char *label)
{
	char digits[GROUPED_SIZE];
	CLEANUP(free_memory) char *line = text_printable(label);
	fprintf(out, "  %*s  %5.1f%%  %s\n", (int)width_of_numbers(ranking),
		text_grouped(cost, digits), ranking->total ? percent_of(cost, ranking->total) : 100,
		line);
}

static void write_function(FILE *out, const struct ranking *ranking,
			   const struct ranked_function *row, size_t width)
{
	const char *name = names_text(&ranking->names, row->name);
	const char *object = text_base_name(names_text(&ranking->names, row->object));
	size_t taken = width_of_numbers(ranking) + strlen(object) + sizeof("    100.0%  ...  []");
	int length = (int)text_fitting_length(name, MAX(width, taken + SHORTEST_NAME) - taken);
	CLEANUP(free_memory)
	char *label = format_text("%.*s%s  [%s]", length, name, name[length] ? "..." : "", object);
	ranking_write_share(out, ranking, row->cost, label);
}

void ranking_write(FILE *out, const struct ranking *ranking, size_t width)
{
	size_t count = ranking->rows.count;
	CLEANUP(free_memory) struct ranked_function *rows = allocate(count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[i] = ranking->rows.items[i];
	qsort(rows, count, sizeof(*rows), costliest_first);

	ranking_write_share(out, ranking, ranking->total, ranking->total_label);
	const char *stripped = NULL;
	for (size_t i = 0; i < MIN(ROWS, count) && rows[i].cost; i++) {
		write_function(out, ranking, &rows[i], width);
		const char *object = names_text(&ranking->names, rows[i].object);
		if (!stripped && strcmp(object, UNKNOWN_NAME) != 0 &&
		    text_after(names_text(&ranking->names, rows[i].name), "0x"))
			stripped = text_base_name(object);
	}
	const char *hint = count ? runtime_hint(names_text(&ranking->names, rows->name),
						names_text(&ranking->names, rows->object))
				 : NULL;
	if (hint)
		fprintf(out, "  %s\n", hint);
	if (stripped)
		fprintf(out,
			"  %s is stripped; install its debug symbols to get names for these "
			"addresses\n",
			stripped);
}
