#include "timeline/bytes.h"

#include <string.h>

void bytes_free(struct bytes *bytes)
{
	free(bytes->items);
	*bytes = (struct bytes){ 0 };
}

void bytes_grow(struct bytes *bytes, size_t more)
{
	bytes->capacity = MAX(bytes->capacity * 2 + 64, bytes->count + more + 1);
	bytes->items = reallocate(bytes->items, bytes->capacity, 1);
}

void bytes_add(struct bytes *bytes, const void *more, size_t size)
{
	uint8_t *end = bytes_reserve(bytes, size);
	if (size)
		memcpy(end, more, size);
	bytes->count += size;
}

void bytes_add_text(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text) + 1);
}

// One byte was kept for the size, which needs more.
void bytes_end_long_sized(struct bytes *bytes, size_t start)
{
	uint8_t number[MOST_NUMBER_SIZE];
	size_t size = bytes->count - start, more = put_number(number, size) - number - 1;
	bytes_reserve(bytes, more);
	memmove(bytes->items + start + more, bytes->items + start, size);
	memcpy(bytes->items + start - 1, number, more + 1);
	bytes->count += more;
}

uint64_t read_below(struct byte_reader *reader, uint64_t limit)
{
	uint64_t number = read_number(reader);
	return reader_require(reader, number < limit) ? number : 0;
}

uint64_t read_count(struct byte_reader *reader)
{
	uint64_t count = read_number(reader);
	return reader_require(reader, count <= (uint64_t)(reader->end - reader->at)) ? count : 0;
}

const char *read_text(struct byte_reader *reader)
{
	const uint8_t *text = reader->at, *zero = memchr(text, 0, reader->end - text);
	if (!reader_require(reader, zero))
		return "";
	reader->at = zero + 1;
	return (const char *)text;
}

struct byte_reader read_sized(struct byte_reader *reader)
{
	uint64_t size = read_count(reader);
	reader->at += size;
	return (struct byte_reader){ reader->at - size, reader->at, reader->failed };
}
