#include "timeline/values.h"

// The list has been checked against the end of its event.
static struct byte_reader contents_of(const uint8_t *list)
{
	if (!list)
		return (struct byte_reader){ 0 };
	struct byte_reader reader = { list, list + MOST_NUMBER_SIZE };
	uint64_t size = read_number(&reader);
	return (struct byte_reader){ reader.at, reader.at + size };
}

size_t values_size(const uint8_t *list)
{
	return list ? contents_of(list).end - list : 0;
}

const uint8_t *values_copy(const uint8_t *list)
{
	return list ? copy_bytes(list, values_size(list)) : NULL;
}

const uint8_t *values_decode(struct byte_reader *reader)
{
	const uint8_t *list = reader->at;
	return reader->at < reader->end && !read_sized(reader).failed ? list : NULL;
}

struct value_cursor values_open(const uint8_t *list, const struct catalog *catalog)
{
	return (struct value_cursor){ contents_of(list), catalog };
}

bool values_next(struct value_cursor *cursor)
{
	if (cursor->reader.at == cursor->reader.end)
		return false;
	uint64_t type = read_number(&cursor->reader);
	struct byte_reader part = read_sized(&cursor->reader);
	uint64_t name = read_below(&part, cursor->catalog->argument_names.count),
		 number = read_number(&part);
	if (part.failed)
		return false;
	cursor->name = cursor->catalog->argument_names.items[name];
	cursor->value =
		(struct value){ type < VALUE_TYPES ? type : TYPE_UNREADABLE,
				values_are_zigzagged(type) ? number >> 1 ^ -(number & 1) : number,
				(const char *)part.at, part.end - part.at };
	return true;
}

char *values_spell(const uint8_t *list, const struct catalog *catalog)
{
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	const char *separator = "";
	for (struct value_cursor at = values_open(list, catalog); values_next(&at);
	     separator = ", ") {
		CLEANUP(free_memory) char *text = value_spell(&at.value);
		fprintf(out, "%s%s=%s", separator, at.name, text);
	}
	return text_stream_close(&stream);
}
