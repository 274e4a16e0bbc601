// Reads DWARF's numbers from bytes that may be damaged.
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// After a read past the end, it stays there and gives zeros.
struct cursor {
	const uint8_t *next, *end;
	bool overran;
};

// Moves past the next bytes, and returns a cursor for them alone.
static inline struct cursor split_off(struct cursor *cursor, uint64_t size)
{
	const uint8_t *start = cursor->next;
	cursor->overran |= size > (size_t)(cursor->end - start);
	cursor->next = cursor->overran ? cursor->end : start + size;
	return (struct cursor){ start, cursor->next, cursor->overran };
}

static inline uint64_t read_fixed(struct cursor *cursor, size_t size)
{
	struct cursor bytes = split_off(cursor, size);
	uint64_t value = 0;
	memcpy(&value, bytes.next, MIN((size_t)(bytes.end - bytes.next), sizeof(value)));
	return value;
}

static inline uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte, shift = 0;
	do {
		cursor->overran |= cursor->next == cursor->end;
		byte = cursor->overran ? 0 : *cursor->next++;
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

// Returns "" if the text has no end.
static inline const char *read_text(struct cursor *cursor)
{
	const char *text = (const char *)cursor->next;
	split_off(cursor,
		  cursor->next < cursor->end ? strnlen(text, cursor->end - cursor->next) + 1 : 1);
	return cursor->overran ? "" : text;
}
