#include "engine/scopes.h"

#include "engine/collector_link.h"
#include "engine/regions.h"
#include "engine/thread.h"
#include "runtime/map.h"

#define FOLDED (RANGE_STUBS | RANGE_SKIPPED)

static struct map functions; // (entry, object) to scope.
static struct map skipped;   // (call site, its context) to scope.

static const struct plan_range *range_at(const struct code_object *object, uint64_t address)
{
	// Successive questions are mostly about one function.
	static uint32_t recent;
	const struct plan_range *first = &session->ranges[object->first_range];
	const struct plan_range *range = &session->ranges[recent];
	if (recent - object->first_range < object->range_count &&
	    address - range->start < range->size)
		return range;

	uint32_t low = 0, high = object->range_count;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if (first[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - first[low - 1].start >= first[low - 1].size)
		return NULL;
	recent = object->first_range + low - 1;
	return &first[low - 1];
}

struct place place_of(uint64_t address)
{
	const struct region *region = region_at(address);
	struct place place = { .address = address, .object = region ? region->object : 0 };
	if (!place.object)
		return place;
	const struct code_object *object = &session->objects[place.object];
	const struct plan_range *range = range_at(object, address - object->bias);
	place.flags = object->flags;
	if (range) {
		place.function = range->function + object->bias;
		place.end = range->start + range->size + object->bias;
		place.flags |= range->flags;
		place.is_entry = address == place.function && !(range->flags & RANGE_COLD);
	}
	return place;
}

bool places_may_share_function(const struct place *a, const struct place *b)
{
	// In a stripped file, nothing says whose a cold part is.
	return a->object == b->object && (a->function == b->function || !a->function ||
					  !b->function || (a->flags | b->flags) & RANGE_COLD);
}

static uint32_t intern(struct map *map, uint32_t subkey, struct scope scope)
{
	uint32_t row = map_get(map, scope.address, subkey);
	if (row && session->scopes[row].object == scope.object)
		return row;
	row = link_next_row(&session->count.scopes, MAX_SCOPES, "functions");
	session->scopes[row] = scope;
	threads_add_scope(row);
	link_publish_row(&session->count.scopes, row);
	map_put(map, scope.address, subkey, row);
	return row;
}

uint32_t scope_for_root(const struct place *place)
{
	bool known = place->function && !(place->flags & RANGE_STUBS);
	struct scope scope = { .address = known ? place->function : place->address,
			       .object = place->object };
	return intern(&functions, place->object, scope);
}

uint32_t scope_for_call(uint32_t context, uint64_t site, const struct place *target)
{
	if (!(target->flags & FOLDED))
		return scope_for_root(target);
	if (session->scopes[context_scope(context)].kind == SCOPE_SKIPPED)
		return context_scope(context);
	struct scope scope = { site, place_of(site).object, SCOPE_SKIPPED, context };
	return intern(&skipped, context, scope);
}

bool jump_is_call(uint32_t context, const struct place *site, const struct place *target)
{
	const struct scope *scope = &session->scopes[context_scope(context)];
	bool skipping = scope->kind == SCOPE_SKIPPED;
	if (skipping && target->flags & FOLDED)
		return false;
	if (site->object != target->object || (site->flags ^ target->flags) & RANGE_STUBS)
		return true;
	if (target->flags & RANGE_STUBS)
		return false;
	bool loops =
		!skipping && scope->address == target->address && scope->object == target->object;
	return target->is_entry && !loops;
}
