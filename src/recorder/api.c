// The functions of <everycall.h>.
#include "recorder/state.h"

#pragma GCC visibility push(default)
#include <everycall.h>
#pragma GCC visibility pop

// Where the return address of the running function lies.
#define STACK_ADDRESS() ((uint64_t)__builtin_dwarf_cfa() - sizeof(void *))

// Up to eight of the text's bytes, with zeros after its end.
static inline uint64_t pack_bytes(const char *text, size_t length, size_t from, size_t count)
{
	uint64_t packed = 0;
	if (from + count <= length)
		__builtin_memcpy(&packed, text + from, count);
	else
		for (size_t i = length; i > from; i--)
			packed = packed << 8 | (uint8_t)text[i - 1];
	return packed;
}

static void append_named(enum record_tag tag, const char *name, uint64_t stack_address)
{
	if (recorder_is_off || !recorder_admit_event())
		return;
	size_t length = 0;
	while (name && length < MOST_TEXT && name[length])
		length++;
	for (size_t piece = length / TEXT_PIECE_SIZE + 1; piece-- > 0;) {
		size_t from = piece * TEXT_PIECE_SIZE;
		recorder_append_untimed(RECORD_TEXT, pack_bytes(name, length, from, 8),
					pack_bytes(name, length, from + 8, TEXT_PIECE_SIZE - 8));
	}
	recorder_append(tag, stack_address);
}

static void append(enum record_tag tag, uint64_t stack_address)
{
	if (!recorder_is_off && recorder_admit_event())
		recorder_append(tag, stack_address);
}

void everycall_begin(const char *name)
{
	append_named(RECORD_BEGIN, name, STACK_ADDRESS());
}

void everycall_end(void)
{
	append(RECORD_END, STACK_ADDRESS());
}

void everycall_mark(const char *name)
{
	append_named(RECORD_MARK, name, STACK_ADDRESS());
}

void everycall_snapshot(void)
{
	append(RECORD_SNAPSHOT, 0);
}

char everycall_scope_begin(const char *name)
{
	append_named(RECORD_BLOCK, name, STACK_ADDRESS());
	return 0;
}

void everycall_scope_end(const char *scope)
{
	(void)scope;
	append(RECORD_BLOCK_END, STACK_ADDRESS());
}
