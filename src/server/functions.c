#include "server/values.h"

#include "base/argument.h"
#include "base/text.h"
#include "profile/cycles.h"
#include "profile/function_name.h"

#include <math.h>
#include <string.h>

static const struct {
	const char *name;
	unsigned percent;
} percentiles[] = { { "min", 0 }, { "median", 50 }, { "p99", 99 }, { "max", 100 } };

static json_t *row_value(const struct question *question, const struct entry *entry)
{
	json_t *value = entry_value(question, entry);
	if (entry->has_shares)
		json_object_update_new(
			value, json_pack("{sI sI}", "fromCalls", (json_int_t)entry->from_calls,
					 "fromCostPerCall", (json_int_t)entry->from_cost_per_call));
	if (entry->row && entry->row->is_bound)
		json_object_set_new(value, "isBound", json_true());
	if (!entry->row || !entry->row->durations.count)
		return value;
	json_t *spread = json_object();
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		json_object_set_new(spread, percentiles[i].name,
				    json_integer(wide(histogram_percentile(
					    &entry->row->durations, percentiles[i].percent))));
	json_object_set_new(value, "duration", spread);
	return value;
}

// Sorted by text, then by the greater number.
struct ranked {
	const struct entry *entry;
	const char *text;
	long double number;
};
typedef ARRAY_OF(struct ranked) ranked_list;

static int compare_ranks(const void *first, const void *second)
{
	const struct ranked *a = first, *b = second;
	int order = strcasecmp(a->text, b->text) ?: ORDER(b->number, a->number);
	return order ?: entries_order(a->entry, b->entry);
}

static uint64_t column_number(const struct entry *entry, const char *column)
{
	const struct amounts *old = &entry->amounts[OLD], *new = &entry->amounts[NEW];
	for (size_t i = 0; i < COUNT_OF(percentiles); i++)
		if (strcmp(column, percentiles[i].name) == 0)
			return entry->row ? histogram_percentile(&entry->row->durations,
								 percentiles[i].percent)
					  : 0;
	if (strcmp(column, "inclusive") == 0)
		return distance_between(old->inclusive, new->inclusive);
	if (strcmp(column, "calls") == 0)
		return distance_between(old->calls, new->calls);
	if (strcmp(column, "fromCalls") == 0)
		return llabs(entry->from_calls);
	if (strcmp(column, "fromCostPerCall") == 0)
		return llabs(entry->from_cost_per_call);
	if (strcmp(column, "old") == 0)
		return old->self;
	return strcmp(column, "new") == 0 ? new->self : distance_between(old->self, new->self);
}

static char *sorted_text(const char *column, struct folded_function function)
{
	if (strcmp(column, "name") == 0)
		return label_of(function);
	return format_text("%s",
			   strcmp(column, "object") == 0 ? text_base_name(function.object) : "");
}

static ranked_list rank_functions(const struct question *question,
				  const struct selection *selection)
{
	ranked_list list = { 0 };
	ARRAY_FOR_EACH(entry, selection->entries) {
		struct folded_function function = viewer_function(question->viewer, entry->id);
		if (!*question->search || search_finds(question, entry->id))
			ARRAY_ADD(list, { entry, sorted_text(question->sort, function),
					  column_number(entry, question->sort) });
	}
	ARRAY_SORT(list, compare_ranks);
	ARRAY_FOR_EACH(ranked, list)
		free((char *)take(ranked->text));
	return list;
}

struct error *answer_functions(const struct question *question, json_t *out)
{
	struct selection *selection;
	struct error *error = selection_find(question->viewer, &question->filters, &selection);
	if (error)
		return error;
	ranked_list list = rank_functions(question, selection);
	json_t *rows = json_array();
	for (size_t i = question->first; i < list.count && i - question->first < question->count;
	     i++)
		json_array_append_new(
			rows,
			row_value(question,
				  list.items[question->reverse ? list.count - 1 - i : i].entry));
	json_object_update_new(out, json_pack("{sI so}", "count", wide(list.count), "rows", rows));
	free(list.items);
	return NULL;
}

static json_t *neighbours_value(const struct question *question, struct selection *selection,
				bool wants_callers)
{
	entry_list neighbours = { 0 };
	FOR_EACH_SIDE(side, question->viewer) {
		const struct selected_side *selected = &selection->sides[side];
		ARRAY_FOR_EACH(arc, selected->graph->arcs) {
			uint32_t caller = selected->id_of_row[arc->caller],
				 callee = selected->id_of_row[arc->callee];
			bool is_between_clones = caller == callee && arc->caller != arc->callee;
			if ((wants_callers ? callee : caller) != question->id || is_between_clones)
				continue;
			struct entry neighbour = { wants_callers ? caller : callee,
						   .is_recursion = selection_is_recursion(
							   selection, side, arc) };
			neighbour.amounts[side] =
				(struct amounts){ 0, arc->inclusive[selected->event], arc->count };
			ARRAY_ADD(neighbours, neighbour);
		}
	}
	return ranked_entries_value(question, &neighbours);
}

// Where "p1<10", "9<p1<100", "p1=7" or "p1>99" lies among the numbers. Texts come after them all.
static long double bucket_position(const char *label)
{
	const char *relation = strchr("-0123456789", *label) ? "" : label + argument_length(label);
	const char *digits = *relation ? relation + strspn(relation, "=<>") : label;
	char *end;
	long double number = strtold(digits, &end);
	if (end == digits || isnan(number))
		return INFINITY;
	return *relation == '=' ? number : *relation == '<' ? number - 0.75 : number + 0.5;
}

static int compare_buckets(const void *first, const void *second)
{
	const struct ranked *a = first, *b = second;
	return ORDER(a->number, b->number) ?: strverscmp(a->text, b->text);
}

// The function and its siblings, if it is split by argument.
static json_t *buckets_value(const struct question *question, const struct selection *selection)
{
	struct folded_function own = viewer_function(question->viewer, question->id);
	size_t length = function_name_buckets(own.name) - own.name;
	if (!own.name[length])
		return json_array();
	ranked_list buckets = { 0 };
	ARRAY_FOR_EACH(entry, selection->entries) {
		struct folded_function other = viewer_function(question->viewer, entry->id);
		if (strncmp(own.name, other.name, length + 1) == 0 &&
		    strcmp(own.object, other.object) == 0 && strcmp(own.file, other.file) == 0)
			ARRAY_ADD(buckets, { entry, other.name + length + 1,
					     bucket_position(other.name + length + 1) });
	}
	ARRAY_SORT(buckets, compare_buckets);
	json_t *array = json_array();
	ARRAY_FOR_EACH(bucket, buckets) {
		json_t *value = entry_value(question, bucket->entry);
		json_object_set_new(value, "label", text_value(bucket->text));
		json_array_append_new(array, value);
	}
	free(buckets.items);
	return array;
}

// The causes of the function's own cycles; or NULL.
static json_t *cycles_value(const struct selected_side *side, const struct entry *entry)
{
	size_t causes[CYCLE_CAUSES];
	if (!entry || !entry->row || !cycles_find_causes(side->graph->profile, side->event, causes))
		return NULL;
	json_t *array = json_array();
	for (size_t i = 0; i < CYCLE_CAUSES; i++)
		json_array_append_new(array, json_integer(wide(entry->row->self[causes[i]])));
	return array;
}

struct error *answer_function(const struct question *question, json_t *out)
{
	struct selection *selection;
	struct error *error = selection_find(question->viewer, &question->filters, &selection);
	if (error)
		return error;
	const struct entry *entry = selection_entry(selection, question->id);
	json_object_update_new(
		out, json_pack("{so so* so so so so*}", "id", id_value(question, question->id),
			       "row", entry ? row_value(question, entry) : NULL, "callers",
			       neighbours_value(question, selection, true), "callees",
			       neighbours_value(question, selection, false), "buckets",
			       buckets_value(question, selection), "cycles",
			       cycles_value(&selection->sides[NEW], entry)));
	return question->viewer->documents[NEW].timeline
		       ? describe_durations(question, selection, out)
		       : NULL;
}
