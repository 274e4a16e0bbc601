// Reads the RECORD_VALUEs of one entry or exit, and makes a list of timeline/values.h of them.
#pragma once

#include "timeline/bytes.h"
#include "trace/value_plans.h"

#include <string.h>

static inline uint32_t value_record_site(const struct raw_event *record)
{
	return record->time_low % MOST_SITES;
}

static inline bool value_record_is_piece(const struct raw_event *record)
{
	return record->time_low & VALUE_IS_PIECE;
}

static inline uint64_t value_record_number(const struct raw_event *record)
{
	uint64_t number;
	memcpy(&number, record, sizeof(number));
	return number;
}

// Returns the event after the group's records, or NULL unless they are all there, with nothing in
// between. The first is a record of that group.
static inline const struct raw_event *value_records_skip(const struct value_group *group,
							 const struct raw_event *record,
							 const struct raw_event *end)
{
	uint32_t site = value_record_site(record);
	uint64_t text_size = 0;
	for (size_t i = 0; i < group->readers.count; record++) {
		if (record == end || record->tag != RECORD_VALUE ||
		    value_record_site(record) != site)
			return NULL;
		if (value_record_is_piece(record)) {
			text_size += VALUE_PIECE_SIZE;
		} else if (group->readers.items[i++].type == TYPE_TEXT) {
			if (text_size - value_record_number(record) >= VALUE_PIECE_SIZE)
				return NULL;
			text_size = 0;
		}
	}
	return text_size ? NULL : record;
}

// Adds the list to `out`. The process is the one that made the call.
void value_records_encode(const struct value_group *group, const struct raw_event *record,
			  const struct modules *modules, uint32_t process, struct bytes *out);
