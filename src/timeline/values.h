// The arguments or the results of one call, as a trace stores them.
//
// A *list* is a size and so many bytes; NULL is an empty one. Each value in it is a part.
#pragma once

#include "base/value.h"
#include "timeline/catalog.h"

// The sign goes in the lowest bit, so that a small negative number is short too.
static inline bool values_are_zigzagged(uint64_t type)
{
	return type == TYPE_SIGNED || type == TYPE_ENUMERATOR;
}

// Adds to a list that bytes_begin_sized() has begun. `name` is an index in the catalog's names of
// arguments.
static inline void values_add(struct bytes *list, uint32_t name, const struct value *value)
{
	uint64_t number = value->number;
	size_t part = bytes_begin_part(list, value->type);
	BYTES_ADD_NUMBERS(list, name,
			  values_are_zigzagged(value->type) ? number << 1 ^ -(number >> 63)
							    : number);
	if (value->length)
		bytes_add(list, value->text, value->length);
	bytes_end_sized(list, part);
}

size_t values_size(const uint8_t *list);	 // With the size in front.
const uint8_t *values_copy(const uint8_t *list); // For the caller to free.

// Passes over a list at the end of an event. Returns NULL if the event ends without one.
const uint8_t *values_decode(struct byte_reader *reader);

// Goes through a list: for (struct value_cursor at = values_open(list, catalog); values_next(&at);)
struct value_cursor {
	struct byte_reader reader;
	const struct catalog *catalog;
	const char *name;
	struct value value;
};

struct value_cursor values_open(const uint8_t *list, const struct catalog *catalog);
bool values_next(struct value_cursor *cursor); // A value that is damaged ends the list.

// Such as `key="abc", return=4`, as a new text.
char *values_spell(const uint8_t *list, const struct catalog *catalog);
