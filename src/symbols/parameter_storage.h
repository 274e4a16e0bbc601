// Where the bytes of an object are at a function's entry or return.
#pragma once

#include "channel/value.h"

#include <stdbool.h>

#define MOST_STORAGE_PARTS 8
#define WHOLE_OBJECT UINT32_MAX

// Bytes that no part covers are not known.
struct storage {
	unsigned count;
	struct storage_part {
		uint32_t offset, size; // In the object.
		bool is_in_memory; // The path gives their address, and not the bytes themselves.
		struct value_path path;
	} parts[MOST_STORAGE_PARTS];
};

static inline void storage_add(struct storage *storage, struct storage_part part)
{
	if (storage->count < MOST_STORAGE_PARTS)
		storage->parts[storage->count++] = part;
}

static inline struct storage storage_at(struct value_path address)
{
	return (struct storage){ 1, { { 0, WHOLE_OBJECT, true, address } } };
}

static inline struct value_path path_of_word(unsigned word, uint64_t addend)
{
	return (struct value_path){ addend, .word = word };
}

// Makes the path give the bytes that lie at the address which it gave. False if it gets too long.
static inline bool path_load(struct value_path *path, unsigned size)
{
	if (path->load_count == MOST_LOADS || (int64_t)path->addend != (int32_t)path->addend)
		return false;
	path->offsets[path->load_count++] = (int32_t)path->addend;
	path->addend = 0;
	path->size = size;
	return true;
}
