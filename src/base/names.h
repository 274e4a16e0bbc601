// Gives each distinct string of bytes a number, counting from 0. A zeroed table is empty.
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <stdint.h>

struct name {
	char *bytes; // Aligned for any 64-bit field, and with a zero byte after them.
	size_t size;
};

struct name_slot {
	uint32_t hash, number; // The number plus one; 0 if the slot is free.
};

struct names {
	ARRAY_OF(struct name) all;
	struct name_slot *slots;
	size_t slot_count;
	ARRAY_OF(char *) blocks; // Hold the bytes, which never move.
	size_t block_size, block_used;
};

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size);
uint32_t names_add(struct names *names, const char *text);
bool names_find_bytes(const struct names *names, const void *bytes, size_t size, uint32_t *number);
bool names_contain(const struct names *names, const char *text);
const char *names_text(const struct names *names, uint32_t number);
struct names names_copy(const struct names *names);
void names_free(struct names *names);
