// A treap, since programs hold tens of thousands of mappings and change them all the time.
#include "engine/linux/mapping_table.h"

#include "engine/layout.h"
#include "runtime/memory.h"

#define HUGE_PAGE (2ul << 20)
#define GAPS_TO_TRY 64

struct node {
	struct mapping mapping;
	struct node *below, *above;
};

// Filled from the top down.
struct arena {
	uint64_t start, end;
	uint64_t cursor; // Searches start here.
	uint64_t lowest; // Nothing was ever suggested below.
};

static struct node *root;
static struct arena arenas[] = {
	{ FAR_ARENA_START, NEAR_ARENA_START, NEAR_ARENA_START, NEAR_ARENA_START },
	{ NEAR_ARENA_START, CACHE_START, CACHE_START, CACHE_START },
};

static uint32_t priority(const struct node *node)
{
	uint64_t mixed = (uintptr_t)node * 0x9e3779b97f4a7c15ul;
	return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9ul >> 32;
}

static void split(struct node *tree, uint64_t address, struct node **below, struct node **above)
{
	while (tree) {
		if (tree->mapping.start < address) {
			*below = tree;
			below = &tree->above;
			tree = tree->above;
		} else {
			*above = tree;
			above = &tree->below;
			tree = tree->below;
		}
	}
	*below = *above = NULL;
}

static struct node *join(struct node *below, struct node *above)
{
	if (!below || !above)
		return below ? below : above;
	if (priority(below) > priority(above)) {
		below->above = join(below->above, above);
		return below;
	}
	above->below = join(below, above->below);
	return above;
}

static void free_tree(struct node *tree)
{
	if (!tree)
		return;
	free_tree(tree->below);
	free_tree(tree->above);
	block_free(tree, sizeof(*tree));
}

struct mapping *mapping_from(uint64_t address)
{
	struct mapping *best = NULL;
	for (struct node *node = root; node;) {
		if (node->mapping.end > address) {
			best = &node->mapping;
			node = node->below;
		} else {
			node = node->above;
		}
	}
	return best;
}

struct mapping *mapping_at(uint64_t address)
{
	struct mapping *mapping = mapping_from(address);
	return mapping && mapping->start <= address ? mapping : NULL;
}

static void insert(struct mapping mapping)
{
	struct node *node = block_allocate(sizeof(*node)), *below, *above;
	*node = (struct node){ .mapping = mapping };
	split(root, mapping.start, &below, &above);
	root = join(join(below, node), above);
}

static void cut_at(uint64_t address)
{
	struct mapping *mapping = mapping_at(address);
	if (!mapping || mapping->start == address)
		return;
	struct mapping upper = *mapping;
	upper.start = mapping->end = address;
	insert(upper);
}

static void erase(uint64_t start, uint64_t end)
{
	cut_at(start);
	cut_at(end);
	struct node *below, *rest, *inside, *above;
	split(root, start, &below, &rest);
	split(rest, end, &inside, &above);
	free_tree(inside);
	root = join(below, above);
}

void mapping_table_add(struct mapping mapping)
{
	erase(mapping.start, mapping.end);
	insert(mapping);
}

void mapping_table_remove(uint64_t start, uint64_t end)
{
	erase(start, end);
	for (struct arena *arena = arenas; arena < arenas + COUNT_OF(arenas); arena++)
		if (end > arena->cursor && end <= arena->end)
			arena->cursor = end;
}

void mapping_table_protect(uint64_t start, uint64_t end, int protection)
{
	cut_at(start);
	cut_at(end);
	for (struct mapping *mapping = mapping_from(start); mapping && mapping->start < end;
	     mapping = mapping_from(mapping->end))
		mapping->protection = protection;
}

static uint64_t search(struct arena *arena, uint64_t size)
{
	// As the kernel does, so that large blocks can get huge pages.
	uint64_t unit = size % HUGE_PAGE ? PAGE_SIZE : HUGE_PAGE;
	uint64_t top = arena->cursor;
	for (int tries = 0; top >= arena->start + unit && size <= top - arena->start - unit;
	     tries++) {
		uint64_t start = align_down(top - size, unit);
		const struct mapping *next = mapping_from(start);
		if (!next || next->start >= start + size) {
			arena->cursor = start;
			arena->lowest = MIN(arena->lowest, start);
			return start;
		}
		top = tries == GAPS_TO_TRY ? MIN(arena->lowest, next->start) : next->start;
	}
	return 0;
}

uint64_t mapping_table_suggest(uint64_t size, bool near_cache)
{
	uint64_t start = near_cache ? search(&arenas[1], size) : 0;
	return start ? start : search(&arenas[0], size);
}
