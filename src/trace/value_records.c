#include "trace/value_records.h"

#include "timeline/values.h"

void value_records_encode(const struct value_group *group, const struct raw_event *record,
			  const struct modules *modules, uint32_t process, struct bytes *out)
{
	size_t list = bytes_begin_sized(out);
	for (size_t i = 0; i < group->readers.count; i++, record++) {
		const struct argument_reader *reader = &group->readers.items[i];
		char text[VALUE_TEXT_SIZE];
		for (size_t at = 0; at < sizeof(text) && value_record_is_piece(record);
		     at += VALUE_PIECE_SIZE)
			memcpy(text + at, record++, VALUE_PIECE_SIZE);
		uint64_t number = value_record_number(record);
		if (reader->recipe.form == FORM_NUMBER)
			number = recipe_narrow(&reader->recipe, number);
		bool is_readable = !(record->time_low & VALUE_IS_UNREADABLE) &&
				   reader->recipe.form != FORM_ABSENT;
		struct value value = argument_reader_value(reader, is_readable, number, text);
		char *global =
			value.type == TYPE_POINTER
				? modules_name_global(modules, process, group->process, number)
				: NULL;
		if (global)
			value = (struct value){ TYPE_POINTER, number, global, strlen(global) };
		values_add(out, group->names[i], &value);
		if (global)
			free(global);
	}
	bytes_end_sized(out, list);
}
