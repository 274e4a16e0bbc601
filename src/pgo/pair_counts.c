#include "pgo/pair_counts.h"

#define FEWEST_SLOTS 256

static struct pair *slot_for(const struct pair_counts *counts, uint64_t from, uint64_t to)
{
	uint64_t hash = (from * 0x9e3779b97f4a7c15ul + to) * 0xd6e8feb86659fd93ul;
	for (size_t i = hash >> 32;; i++) {
		struct pair *slot = &counts->slots[i & (counts->slot_count - 1)];
		if ((slot->from == from && slot->to == to) || !slot->from)
			return slot;
	}
}

static void grow(struct pair_counts *counts)
{
	struct pair_counts old = *counts;
	counts->slot_count = MAX(2 * old.slot_count, FEWEST_SLOTS);
	counts->slots = allocate(counts->slot_count, sizeof(*counts->slots));
	for (size_t i = 0; i < old.slot_count; i++)
		if (old.slots[i].from)
			*slot_for(counts, old.slots[i].from, old.slots[i].to) = old.slots[i];
	free(old.slots);
}

void pair_counts_add(struct pair_counts *counts, uint64_t from, uint64_t to, uint64_t count)
{
	if (counts->used >= counts->slot_count / 2)
		grow(counts);
	struct pair *slot = slot_for(counts, from, to);
	counts->used += !slot->from;
	*slot = (struct pair){ from, to, slot->count + count };
}

uint64_t pair_counts_get(const struct pair_counts *counts, uint64_t from, uint64_t to)
{
	return counts->used ? slot_for(counts, from, to)->count : 0;
}

void pair_counts_free(struct pair_counts *counts)
{
	free(counts->slots);
	*counts = (struct pair_counts){ 0 };
}

static int by_addresses(const void *left, const void *right)
{
	const struct pair *a = left, *b = right;
	return ORDER(a->from, b->from) ?: ORDER(a->to, b->to);
}

pair_list pair_counts_list(const struct pair_counts *counts)
{
	pair_list list = { 0 };
	for (size_t i = 0; i < counts->slot_count; i++)
		if ((int64_t)counts->slots[i].count > 0)
			ARRAY_ADD(list, counts->slots[i]);
	ARRAY_SORT(list, by_addresses);
	return list;
}
