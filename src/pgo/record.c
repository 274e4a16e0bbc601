#include "pgo/record.h"

#include "base/text.h"

#include <string.h>

// The compiler's own initializers. Every unit has some of these names, so no profile fits them.
#define UNWANTED_NAMES "__cxx_global_var_init*,__tls_init*"

static int place_order(struct line_place a, struct line_place b)
{
	return ORDER(a.offset, b.offset) ?: ORDER(a.discriminator, b.discriminator);
}

struct record *record_new(const char *name)
{
	struct record *record = allocate(1, sizeof(*record));
	record->name = name;
	return record;
}

void record_free(struct record *record)
{
	ARRAY_FOR_EACH(inlined, record->inlined)
		record_free(*inlined);
	free(record->inlined.items);
	free(record->lines.items);
	free(record->targets.items);
	free(record);
}

struct record *record_inlined(struct record *record, struct line_place place, const char *name)
{
	// Neighbouring instructions mostly belong to the newest.
	for (size_t i = record->inlined.count; i--;) {
		struct record *known = record->inlined.items[i];
		if (known->name == name && place_order(known->place, place) == 0)
			return known;
	}
	struct record *inlined = record_new(name);
	inlined->place = place;
	ARRAY_ADD(record->inlined, inlined);
	return inlined;
}

void record_raise_line(struct record *record, struct line_place place, uint64_t count)
{
	struct line_count *last =
		record->lines.count ? &record->lines.items[record->lines.count - 1] : NULL;
	if (last && place_order(last->place, place) == 0)
		last->count = MAX(last->count, count);
	else
		ARRAY_ADD(record->lines, { place, count });
}

void record_add_call(struct record *record, struct line_place place, const char *callee,
		     uint64_t count)
{
	record_raise_line(record, place, 0);
	ARRAY_ADD(record->targets, { place, callee, count });
}

static int line_order(const void *a, const void *b)
{
	return place_order(((const struct line_count *)a)->place,
			   ((const struct line_count *)b)->place);
}

static int target_order_by_name(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;
	return place_order(a->place, b->place) ?: strcmp(a->name, b->name);
}

static int target_order_by_count(const void *left, const void *right)
{
	const struct call_target *a = left, *b = right;
	return place_order(a->place, b->place) ?: ORDER(b->count, a->count) ?: strcmp(a->name, b->name);
}

static int inlined_order(const void *left, const void *right)
{
	const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;
	return place_order(a->place, b->place) ?: strcmp(a->name, b->name);
}

static int function_order(const void *left, const void *right)
{
	const struct record *a = *(struct record *const *)left, *b = *(struct record *const *)right;
	return ORDER(b->total, a->total) ?: strcmp(a->name, b->name);
}

static void merge_lines(struct record *record)
{
	ARRAY_SORT(record->lines, line_order);
	size_t count = record->lines.count;
	record->lines.count = 0;
	for (size_t i = 0; i < count; i++)
		record_raise_line(record, record->lines.items[i].place,
				  record->lines.items[i].count);
}

void records_add_up_copies(record_list *records, uint32_t kept_bits)
{
	ARRAY_FOR_EACH(item, *records) {
		struct record *record = *item;
		merge_lines(record);
		ARRAY_FOR_EACH(line, record->lines)
			line->place.discriminator &= kept_bits;
		ARRAY_SORT(record->lines, line_order);
		// Each copy gets the sum so far, and merging then keeps the largest.
		struct line_count *lines = record->lines.items;
		for (size_t i = 1; i < record->lines.count; i++)
			if (place_order(lines[i - 1].place, lines[i].place) == 0)
				lines[i].count += lines[i - 1].count;
		records_add_up_copies(&record->inlined, kept_bits);
	}
}

static void merge_targets(struct record *record)
{
	ARRAY_SORT(record->targets, target_order_by_name);
	struct call_target *targets = record->targets.items;
	size_t kept = 0;
	for (size_t i = 0; i < record->targets.count; i++) {
		if (kept && target_order_by_name(&targets[kept - 1], &targets[i]) == 0)
			targets[kept - 1].count += targets[i].count;
		else
			targets[kept++] = targets[i];
	}
	record->targets.count = kept;
	ARRAY_SORT(record->targets, target_order_by_count);
}

static void give_targets_to_lines(struct record *record, bool is_inlined)
{
	const struct call_target *targets = record->targets.items;
	uint32_t next = 0;
	ARRAY_FOR_EACH(line, record->lines) {
		uint64_t calls = 0;
		line->first_target = next;
		while (next < record->targets.count &&
		       place_order(targets[next].place, line->place) == 0)
			calls += targets[next++].count;
		line->target_count = next - line->first_target;
		if (!is_inlined)
			line->count = MAX(line->count, calls);
	}
}

static void finish(record_list *records, bool are_inlined)
{
	size_t kept = 0;
	for (size_t i = 0; i < records->count; i++) {
		struct record *record = records->items[i];
		if (text_matches_any(UNWANTED_NAMES, record->name)) {
			record_free(record);
			continue;
		}
		merge_lines(record);
		merge_targets(record);
		give_targets_to_lines(record, are_inlined);
		finish(&record->inlined, true);
		records->items[kept++] = record;
	}
	records->count = kept;
	ARRAY_SORT(*records, are_inlined ? inlined_order : function_order);
}

void records_finish(record_list *functions)
{
	finish(functions, false);
}

uint64_t records_largest_count(const record_list *records)
{
	uint64_t largest = 0;
	ARRAY_FOR_EACH(record, *records) {
		uint64_t inlined = records_largest_count(&(*record)->inlined);
		largest = MAX(largest, MAX((*record)->head, inlined));
		ARRAY_FOR_EACH(line, (*record)->lines)
			largest = MAX(largest, line->count);
		ARRAY_FOR_EACH(target, (*record)->targets)
			largest = MAX(largest, target->count);
	}
	return largest;
}
