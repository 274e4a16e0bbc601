#include "server/values.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/name_match.h"
#include "profile/short_name.h"

#include <string.h>

#define LABEL_COLUMNS 72

json_t *text_value(const char *text)
{
	CLEANUP(free_memory) char *printable = text_printable(text);
	return json_string(printable);
}

json_t *name_value(const char *name)
{
	CLEANUP(free_memory) char *printable = text_printable(name);
	CLEANUP(free_memory) char *label = short_name(printable, LABEL_COLUMNS);
	return json_pack("{ss ss}", "name", printable, "label", label);
}

char *label_of(struct folded_function function)
{
	CLEANUP(free_memory) char *by_offset = name_by_offset(function.name, function.object);
	CLEANUP(free_memory) char *printable = text_printable(by_offset ?: function.name);
	return short_name(printable, LABEL_COLUMNS);
}

json_t *id_value(const struct question *question, uint32_t id)
{
	char key[sizeof("4294967295")];
	snprintf(key, sizeof(key), "%u", id);
	if (!json_object_get(question->names, key)) {
		struct folded_function function = viewer_function(question->viewer, id);
		CLEANUP(free_memory) char *label = label_of(function);
		json_t *identity = json_pack("{so ss so so}", "name", text_value(function.name),
					     "label", label, "object", text_value(function.object),
					     "file", text_value(function.file));
		if (function_name_is_startup(function.name))
			json_object_set_new(identity, "isStartup", json_true());
		if (function.is_inlined)
			json_object_set_new(identity, "isInlined", json_true());
		json_object_set_new(question->names, key, identity);
	}
	return json_integer(id);
}

static json_t *side_value(struct amounts amounts)
{
	return json_pack("{sI sI sI}", "self", wide(amounts.self), "inclusive",
			 wide(amounts.inclusive), "calls", wide(amounts.calls));
}

json_t *amounts_value(const struct question *question, const struct amounts amounts[SIDES])
{
	json_t *value = side_value(amounts[NEW]);
	if (question->viewer->first_side == OLD)
		json_object_set_new(value, "old", side_value(amounts[OLD]));
	return value;
}

json_t *entry_value(const struct question *question, const struct entry *entry)
{
	json_t *value = amounts_value(question, entry->amounts);
	json_object_set_new(value, "id",
			    entry->id == NO_ID ? json_integer(-1) : id_value(question, entry->id));
	if (entry->is_recursion)
		json_object_set_new(value, "isRecursion", json_true());
	return value;
}

int entries_order(const void *first, const void *second)
{
	const struct entry *a = first, *b = second;
	return ORDER(distance_between(b->amounts[OLD].inclusive, b->amounts[NEW].inclusive),
		     distance_between(a->amounts[OLD].inclusive, a->amounts[NEW].inclusive))
		       ?: ORDER(b->amounts[NEW].inclusive, a->amounts[NEW].inclusive)
		       ?: ORDER(a->id, b->id);
}

void entries_rank(entry_list *entries)
{
	entries_merge(entries);
	ARRAY_SORT(*entries, entries_order);
}

json_t *ranked_entries_value(const struct question *question, entry_list *entries)
{
	entries_rank(entries);
	json_t *array = json_array();
	ARRAY_FOR_EACH(entry, *entries)
		json_array_append_new(array, entry_value(question, entry));
	free(entries->items);
	return array;
}
