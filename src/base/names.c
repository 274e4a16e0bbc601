#include "base/names.h"

#include <string.h>

static uint32_t hash_of(const char *bytes, size_t size)
{
	uint64_t hash = size;
	for (size_t at = 0; at < size; at += sizeof(hash)) {
		uint64_t word = 0;
		memcpy(&word, bytes + at, MIN(sizeof(word), size - at));
		hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15ul;
	}
	return hash >> 32;
}

static uint32_t *slot_for(const struct names *names, const struct name *name)
{
	for (size_t i = name->hash;; i++) {
		uint32_t *slot = &names->slots[i & (names->slot_count - 1)];
		if (!*slot)
			return slot;
		const struct name *known = &names->all.items[*slot - 1];
		if (known->hash == name->hash && known->size == name->size &&
		    memcmp(known->bytes, name->bytes, name->size) == 0)
			return slot;
	}
}

static void grow(struct names *names)
{
	free(names->slots);
	names->slot_count = MAX(names->slot_count * 4, 64);
	names->slots = allocate(names->slot_count, sizeof(*names->slots));
	for (size_t i = 0; i < names->all.count; i++)
		*slot_for(names, &names->all.items[i]) = i + 1;
}

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size)
{
	if (names->all.count >= names->slot_count / 2)
		grow(names);
	struct name name = { (char *)bytes, size, hash_of(bytes, size) };
	uint32_t *slot = slot_for(names, &name);
	if (!*slot) {
		name.bytes = copy_bytes(bytes, size);
		ARRAY_ADD(names->all, name);
		*slot = names->all.count;
	}
	return *slot - 1;
}

uint32_t names_add(struct names *names, const char *text)
{
	return names_add_bytes(names, text, strlen(text));
}

const char *names_text(const struct names *names, uint32_t number)
{
	return names->all.items[number].bytes;
}

void names_free(struct names *names)
{
	ARRAY_FOR_EACH(name, names->all)
		free(name->bytes);
	free(names->all.items);
	free(names->slots);
	*names = (struct names){ 0 };
}
