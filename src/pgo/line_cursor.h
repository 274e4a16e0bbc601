// Reads the entries 0xFROM/0xTO/... of a branch stack. A recording is little else, so this looks at
// 16 characters at a time wherever the line has that many left.
#pragma once

#include "base/text.h"

#include <emmintrin.h>
#include <string.h>

#define CHUNK_SIZE 16

// A place in a line that ends with a zero byte.
struct line_cursor {
	const char *next, *end;
};

static inline __m128i chunk_between(__m128i chunk, char first, char last)
{
	return _mm_and_si128(_mm_cmpgt_epi8(chunk, _mm_set1_epi8((char)(first - 1))),
			     _mm_cmplt_epi8(chunk, _mm_set1_epi8((char)(last + 1))));
}

// How many leading characters pass the test.
static inline unsigned chunk_span(__m128i test)
{
	return __builtin_ctz(~_mm_movemask_epi8(test));
}

static inline bool cursor_read_hexadecimal(struct line_cursor *cursor, uint64_t *number)
{
	if (cursor->end - cursor->next < CHUNK_SIZE)
		return text_read_hexadecimal(&cursor->next, number);
	__m128i chunk = _mm_loadu_si128((const __m128i *)cursor->next);
	__m128i is_letter = chunk_between(_mm_or_si128(chunk, _mm_set1_epi8(0x20)), 'a', 'f');
	unsigned length = chunk_span(_mm_or_si128(is_letter, chunk_between(chunk, '0', '9')));
	if (!length)
		return false;
	// The low four bits of 'a' are 1. Each pair of digits then makes a byte, the highest first.
	__m128i digits = _mm_add_epi8(_mm_and_si128(chunk, _mm_set1_epi8(0xf)),
				      _mm_and_si128(is_letter, _mm_set1_epi8(9)));
	__m128i pairs = _mm_or_si128(_mm_slli_epi16(digits, 4), _mm_srli_epi16(digits, 8));
	__m128i bytes = _mm_packus_epi16(_mm_and_si128(pairs, _mm_set1_epi16(0xff)), pairs);
	*number = __builtin_bswap64(_mm_cvtsi128_si64(bytes)) >> 4 * (CHUNK_SIZE - length);
	cursor->next += length;
	return true;
}

static inline bool is_blank(char character)
{
	return character == ' ' || character == '\t';
}

static inline void cursor_skip_blanks(struct line_cursor *cursor)
{
	while (is_blank(*cursor->next))
		cursor->next++;
}

// With the blanks after it.
static inline void cursor_skip_word(struct line_cursor *cursor)
{
	if (cursor->end - cursor->next >= CHUNK_SIZE)
		cursor->next += chunk_span(
			chunk_between(_mm_loadu_si128((const __m128i *)cursor->next), '!', '}'));
	while (*cursor->next && !is_blank(*cursor->next))
		cursor->next++;
	cursor_skip_blanks(cursor);
}

// With perf's field "dso", the file's name follows in brackets.
static inline bool cursor_read_address(struct line_cursor *cursor, uint64_t *address)
{
	if (cursor->next[0] != '0' || cursor->next[1] != 'x')
		return false;
	cursor->next += 2;
	if (!cursor_read_hexadecimal(cursor, address))
		return false;
	const char *bracket = *cursor->next == '(' ? strstr(cursor->next, ")/") : NULL;
	cursor->next = bracket ? bracket + 1 : cursor->next;
	return true;
}

// Moves the cursor to the next word, unless there is no entry.
static inline bool cursor_read_entry(struct line_cursor *cursor, uint64_t *source, uint64_t *target)
{
	struct line_cursor rest = *cursor;
	if (!cursor_read_address(&rest, source) || *rest.next++ != '/' ||
	    !cursor_read_address(&rest, target) ||
	    (*rest.next != '/' && *rest.next && !is_blank(*rest.next)))
		return false;
	cursor_skip_word(&rest);
	*cursor = rest;
	return true;
}
