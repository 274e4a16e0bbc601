#include "timeline/bytes.h"

#include <string.h>

void bytes_free(struct bytes *bytes)
{
	free(bytes->items);
	*bytes = (struct bytes){ 0 };
}

void bytes_reserve(struct bytes *bytes, size_t more)
{
	if (bytes->items && bytes->capacity - bytes->count >= more)
		return;
	bytes->capacity = MAX(bytes->capacity * 2 + 64, bytes->count + more);
	bytes->items = reallocate(bytes->items, bytes->capacity, 1);
}

void bytes_add(struct bytes *bytes, const void *more, size_t size)
{
	bytes_reserve(bytes, size);
	if (size)
		memcpy(bytes->items + bytes->count, more, size);
	bytes->count += size;
}

void bytes_add_number(struct bytes *bytes, uint64_t number)
{
	bytes_reserve(bytes, MOST_NUMBER_SIZE);
	bytes->count = put_number(bytes->items + bytes->count, number) - bytes->items;
}

void bytes_add_text(struct bytes *bytes, const char *text)
{
	bytes_add(bytes, text, strlen(text) + 1);
}

void bytes_add_part(struct bytes *bytes, unsigned kind, struct bytes *part)
{
	BYTES_ADD_NUMBERS(bytes, kind, part->count);
	bytes_add(bytes, part->items, part->count);
	part->count = 0;
}

void bytes_add_fields(struct bytes *bytes, unsigned kind, const void *tail, size_t tail_size,
		      const uint64_t *numbers, size_t count)
{
	size_t size = tail_size;
	for (size_t i = 0; i < count; i++)
		size += (63 - __builtin_clzl(numbers[i] | 1)) / 7 + 1;
	bytes_reserve(bytes, 2 * MOST_NUMBER_SIZE + size);
	uint8_t *end = put_number(put_number(bytes->items + bytes->count, kind), size);
	for (size_t i = 0; i < count; i++)
		end = put_number(end, numbers[i]);
	if (tail_size)
		memcpy(end, tail, tail_size);
	bytes->count = end + tail_size - bytes->items;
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
