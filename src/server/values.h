// The JSON values that answers are made of.
#pragma once

#include "server/answers.h"

// For json_pack()'s "I". JSON's readers stop being exact long before its limit.
static inline json_int_t wide(uint64_t number)
{
	return MIN(number, INT64_MAX);
}

json_t *text_value(const char *text); // Whatever bytes it holds.

json_t *name_value(const char *name); // A function's, whole and shortened.

char *label_of(struct folded_function function); // What the page shows for it.

// Also notes the function's name for the answer.
json_t *id_value(const struct question *question, uint32_t id);

// Self, inclusive and calls, and with two files the old ones too.
json_t *amounts_value(const struct question *question, const struct amounts amounts[SIDES]);
json_t *entry_value(const struct question *question, const struct entry *entry);

// The greatest inclusive cost comes first, or with two files the greatest change in it.
int entries_order(const void *first, const void *second);

// These merge them, and put them in that order.
void entries_rank(entry_list *entries);
json_t *ranked_entries_value(const struct question *question, entry_list *entries); // Frees them.
