// The numbers and texts that a trace's records are made of.
#pragma once

#include "base/array.h"

#include <stdbool.h>

#define MOST_NUMBER_SIZE 10ul

#define UNLIKELY(condition) __builtin_expect(condition, 0)

// A zeroed one is empty.
struct bytes {
	uint8_t *items;
	size_t count, capacity;
};

void bytes_free(struct bytes *bytes); // Leaves it empty.
void bytes_grow(struct bytes *bytes, size_t more);
void bytes_add(struct bytes *bytes, const void *more, size_t size);
void bytes_add_text(struct bytes *bytes, const char *text);

// Seven bits to a byte, the lowest first. Returns the end.
static inline uint8_t *put_number(uint8_t *at, uint64_t number)
{
	for (; UNLIKELY(number >= 0x80); number >>= 7)
		*at++ = number | 0x80;
	*at = number;
	return at + 1;
}

// Makes room for so many more. Returns where they go.
static inline uint8_t *bytes_reserve(struct bytes *bytes, size_t more)
{
	if (UNLIKELY(bytes->capacity - bytes->count <= more))
		bytes_grow(bytes, more);
	return bytes->items + bytes->count;
}

static inline void bytes_add_numbers(struct bytes *bytes, const uint64_t *numbers, size_t count)
{
	uint8_t *end = bytes_reserve(bytes, count * MOST_NUMBER_SIZE);
#pragma GCC unroll 8
	for (size_t i = 0; i < count; i++)
		end = put_number(end, numbers[i]);
	bytes->count = end - bytes->items;
}

static inline void bytes_add_number(struct bytes *bytes, uint64_t number)
{
	bytes_add_numbers(bytes, &number, 1);
}

#define BYTES_ADD_NUMBERS(bytes, ...)                               \
	bytes_add_numbers(bytes, (const uint64_t[]){ __VA_ARGS__ }, \
			  COUNT_OF(((uint64_t[]){ __VA_ARGS__ })))

// What is added between these two gets its size in front. The second takes what the first returns.
static inline size_t bytes_begin_sized(struct bytes *bytes)
{
	bytes_reserve(bytes, 1);
	return ++bytes->count;
}

void bytes_end_long_sized(struct bytes *bytes, size_t start);

static inline void bytes_end_sized(struct bytes *bytes, size_t start)
{
	if (UNLIKELY(bytes->count - start >= 0x80))
		bytes_end_long_sized(bytes, start);
	else
		bytes->items[start - 1] = bytes->count - start;
}

// A part is a kind and a size, so that a reader can skip it. It ends with bytes_end_sized().
static inline size_t bytes_begin_part(struct bytes *bytes, uint8_t kind)
{
	*bytes_reserve(bytes, 2) = kind;
	return bytes->count += 2;
}

// After a failure, it stays at its end and gives zeros, so a caller need only check once.
struct byte_reader {
	const uint8_t *at, *end;
	bool failed;
};

static inline struct byte_reader reader_of(const struct bytes *bytes)
{
	return (struct byte_reader){ bytes->items, bytes->items + bytes->count };
}

static inline bool reader_require(struct byte_reader *reader, bool condition)
{
	if (!condition)
		*reader = (struct byte_reader){ reader->end, reader->end, true };
	return !reader->failed;
}

static inline uint64_t read_number(struct byte_reader *reader)
{
	if (__builtin_expect(reader->at < reader->end && *reader->at < 0x80, 1))
		return *reader->at++;
	uint64_t number = 0;
	for (unsigned shift = 0; reader_require(reader, reader->at < reader->end && shift < 64);
	     shift += 7) {
		number |= (uint64_t)(*reader->at & 0x7f) << shift;
		if (*reader->at++ < 0x80)
			return number;
	}
	return 0;
}

uint64_t read_below(struct byte_reader *reader, uint64_t limit);
uint64_t read_count(struct byte_reader *reader);   // Of items that take at least a byte each.
const char *read_text(struct byte_reader *reader); // Points into the bytes.
struct byte_reader read_sized(struct byte_reader *reader); // A size, and so many bytes.
