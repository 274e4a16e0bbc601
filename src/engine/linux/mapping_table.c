// A treap, since programs hold tens of thousands of mappings and change them all the time.
#include "engine/linux/mapping_table.h"

#include "engine/layout.h"
#include "runtime/memory.h"

#include <stdatomic.h>
#include <sys/mman.h>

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
static struct mapping_totals totals;
static uint64_t peak;
static _Atomic uint64_t writable_code_start = UINT64_MAX, writable_code_end;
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

struct mapping_totals mapping_totals_of(const struct mapping *mapping)
{
	uint64_t size = mapping->flags & MAPPING_FIRST_STACK ? 0 : mapping->end - mapping->start;
	bool is_data = mapping->protection & PROT_WRITE && !(mapping->flags & MAPPING_SHARED);
	return (struct mapping_totals){ size, is_data ? size : 0 };
}

static void add_to(struct mapping_totals *sum, const struct mapping *mapping, int64_t times)
{
	struct mapping_totals part = mapping_totals_of(mapping);
	sum->all += part.all * times;
	sum->data += part.data * times;
}

// The mapping is new in the table, or has a new protection.
static void take_in(struct mapping *mapping)
{
	add_to(&totals, mapping, 1);
	peak = MAX(peak, totals.all);
	if (!(mapping->protection & PROT_WRITE))
		return;
	mapping->flags |= MAPPING_WAS_WRITABLE;
	if (mapping->protection & PROT_EXEC &&
	    !(mapping->flags & (MAPPING_SHARED | MAPPING_STACK))) {
		writable_code_start = MIN(writable_code_start, mapping->start);
		writable_code_end = MAX(writable_code_end, mapping->end);
	}
}

bool mapping_table_may_hold_writable_code(uint64_t start, uint64_t end)
{
	return start < writable_code_end && end > writable_code_start;
}

struct mapping_totals mapping_table_totals(void)
{
	return totals;
}

uint64_t mapping_table_peak(void)
{
	return peak;
}

struct mapping_totals mapping_table_totals_within(uint64_t start, uint64_t end)
{
	struct mapping_totals sum = { 0 };
	FOR_EACH_MAPPING(mapping, start, end) {
		struct mapping part = *mapping;
		part.start = MAX(part.start, start);
		part.end = MIN(part.end, end);
		add_to(&sum, &part, 1);
	}
	return sum;
}

static void free_tree(struct node *tree)
{
	if (!tree)
		return;
	free_tree(tree->below);
	free_tree(tree->above);
	add_to(&totals, &tree->mapping, -1);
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
	take_in(&mapping);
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
	FOR_EACH_MAPPING(mapping, start, end) {
		add_to(&totals, mapping, -1);
		mapping->protection = protection;
		take_in(mapping);
	}
}

void mapping_table_mark(uint64_t start, uint64_t end, unsigned flags)
{
	cut_at(start);
	cut_at(end);
	FOR_EACH_MAPPING(mapping, start, end)
		mapping->flags |= flags;
}

static uint64_t search(struct arena *arena, uint64_t size)
{
	// As the kernel does, so that large blocks can get huge pages.
	uint64_t unit = size % HUGE_PAGE_SIZE ? PAGE_SIZE : HUGE_PAGE_SIZE;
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
