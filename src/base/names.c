#include "base/names.h"

#include <string.h>

#define LARGEST_BLOCK (1ul << 16)

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15ul;
}

static uint32_t hash_of(const char *bytes, size_t size)
{
	uint64_t hash = size;
	uint64_t word;
	for (; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | (unsigned char)bytes[size - 1];
	return mix(hash, word) >> 32;
}

static struct name_slot *slot_for(const struct names *names, const void *bytes, size_t size,
				  uint32_t hash)
{
	for (size_t i = hash;; i++) {
		struct name_slot *slot = &names->slots[i & (names->slot_count - 1)];
		if (!slot->number)
			return slot;
		const struct name *known = &names->all.items[slot->number - 1];
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a used slot has its name.
		if (slot->hash == hash && known->size == size &&
		    memcmp(known->bytes, bytes, size) == 0)
			return slot;
	}
}

static void grow(struct names *names)
{
	CLEANUP(free_memory) struct name_slot *old = names->slots;
	size_t old_count = names->slot_count;
	names->slot_count = MAX(old_count * 2, 64);
	names->slots = allocate(names->slot_count, sizeof(*names->slots));
	for (size_t i = 0; i < old_count; i++) {
		size_t at = old[i].hash;
		while (old[i].number && names->slots[at & (names->slot_count - 1)].number)
			at++;
		if (old[i].number)
			names->slots[at & (names->slot_count - 1)] = old[i];
	}
}

static char *keep(struct names *names, const void *bytes, size_t size)
{
	size_t room = (size + sizeof(uint64_t)) & -sizeof(uint64_t);
	if (room > names->block_size - names->block_used) {
		names->block_size = MAX(room, MIN(2 * names->block_size + 256, LARGEST_BLOCK));
		names->block_used = 0;
		ARRAY_ADD(names->blocks, reallocate(NULL, names->block_size, 1));
	}
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): room is never 0, so a block exists.
	char *copy = names->blocks.items[names->blocks.count - 1] + names->block_used;
	names->block_used += room;
	if (size)
		memcpy(copy, bytes, size);
	copy[size] = 0;
	return copy;
}

uint32_t names_add_bytes(struct names *names, const void *bytes, size_t size)
{
	if (names->all.count >= names->slot_count / 2)
		grow(names);
	uint32_t hash = hash_of(bytes, size);
	struct name_slot *slot = slot_for(names, bytes, size, hash);
	if (!slot->number) {
		ARRAY_ADD(names->all, { keep(names, bytes, size), size });
		*slot = (struct name_slot){ hash, names->all.count };
	}
	return slot->number - 1;
}

uint32_t names_add(struct names *names, const char *text)
{
	return names_add_bytes(names, text, strlen(text));
}

bool names_find_bytes(const struct names *names, const void *bytes, size_t size, uint32_t *number)
{
	uint32_t found =
		names->slot_count ? slot_for(names, bytes, size, hash_of(bytes, size))->number : 0;
	if (found)
		*number = found - 1;
	return found;
}

bool names_contain(const struct names *names, const char *text)
{
	return names_find_bytes(names, text, strlen(text), &(uint32_t){ 0 });
}

const char *names_text(const struct names *names, uint32_t number)
{
	return names->all.items[number].bytes;
}

struct names names_copy(const struct names *names)
{
	struct names copy = { 0 };
	ARRAY_FOR_EACH(name, names->all)
		names_add_bytes(&copy, name->bytes, name->size);
	return copy;
}

void names_free(struct names *names)
{
	ARRAY_FOR_EACH(block, names->blocks)
		free(*block);
	free(names->blocks.items);
	free(names->all.items);
	free(names->slots);
	*names = (struct names){ 0 };
}
