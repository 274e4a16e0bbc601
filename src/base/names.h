// Gives each distinct string of bytes a number, counting from 0. A zeroed table is empty.
#pragma once

#include "base/array.h"

#include <stdint.h>

struct name {
	char *bytes; // With a zero byte after them.
	size_t size;
	uint32_t hash;
};

struct names {
	ARRAY_OF(struct name) all;
	uint32_t *slots; // Numbers plus one.
	size_t slot_count;
};

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size);
uint32_t names_add(struct names *names, const char *text);
const char *names_text(const struct names *names, uint32_t number);
void names_free(struct names *names);
