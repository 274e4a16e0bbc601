#include "profile/apportion.h"

static int greatest_first(const void *left, const void *right)
{
	const struct portion *a = left, *b = right;
	return ORDER(b->amount, a->amount) ?: ORDER(a->id, b->id);
}

static void move(struct portion *row, struct portion *column, uint64_t amount, cell_filler *fill,
		 void *context)
{
	amount = MIN(amount, MIN(row->amount, column->amount));
	row->amount -= amount;
	column->amount -= amount;
	if (amount)
		fill(context, row->id, column->id, amount);
}

void apportion(portion_list *rows, portion_list *columns, uint64_t finest, cell_filler *fill,
	       void *context)
{
	ARRAY_SORT(*rows, greatest_first);
	ARRAY_SORT(*columns, greatest_first);
	CLEANUP(free_memory) uint64_t *weights = allocate(columns->count, sizeof(*weights));
	unsigned __int128 whole = 0;
	for (size_t i = 0; i < columns->count; i++)
		whole += weights[i] = columns->items[i].amount;
	ARRAY_FOR_EACH(row, *rows) {
		unsigned __int128 amount = row->amount;
		for (size_t i = 0; i < columns->count && amount * weights[i] > finest * whole; i++)
			move(row, &columns->items[i], amount * weights[i] / whole, fill, context);
	}

	// The small rows have all their cost left, and most likely spent it in the large columns.
	size_t next = 0;
	for (size_t i = rows->count; i--;)
		while (rows->items[i].amount && next < columns->count) {
			move(&rows->items[i], &columns->items[next], UINT64_MAX, fill, context);
			next += !columns->items[next].amount;
		}
}
