#include "engine/scopes.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/linux/mapping_table.h"
#include "engine/mode.h"
#include "engine/thread.h"
#include "runtime/map.h"
#include "runtime/memory.h"

#define RECENT_RANGES 16384
#define BYTES_PER_RECENT_RANGE 256
// With the usual code cache, sharing starts after 65,536 instructions have been translated.
#define CACHE_BYTES_PER_UNSHARED_POSITION 4096
// Bytes. No generated function is so long, nor is HotSpot's interpreter.
#define LONGEST_GENERATED (1ul << 20)
#define FOLDED (RANGE_PLT | RANGE_SKIPPED)

static struct map functions;		      // (entry, object) to scope.
static struct map skipped, payers, selectors; // (call site, its context) to scope.
static struct map variants;		      // (function and caller, values and level) to scope.
static uint32_t shared_scope;		      // 0 until the program is large.
static struct map generated_pages;	      // Those on which a generated function starts.
static struct map name_numbers; // A generated function's hashed name, to a number from 1.
static struct map names_by_start, scopes_by_name; // To that number, and from it.
static uint32_t perf_map_size;

SAVED_STATE
{
	// Another process may generate other code.
	for (uint32_t i = 1; !saved_state_is_restoring() && i < session->count.scopes; i++)
		if (!session->scopes[i].object)
			map_remove(&functions, session->scopes[i].address, 0);
	saved_map(&functions);
	saved_map(&skipped);
	saved_map(&payers);
	saved_map(&selectors);
	saved_map(&variants);
	SAVED_VALUE(shared_scope);
	for (uint32_t i = 0; saved_state_is_restoring() && i < session->count.scopes; i++)
		threads_add_scope(i);
}

static const struct plan_range *range_at(const struct code_object *object, uint64_t address)
{
	// Questions mostly come back to a few functions.
	static uint32_t recent_ranges[RECENT_RANGES];
	uint32_t *recent = &recent_ranges[address / BYTES_PER_RECENT_RANGE % RECENT_RANGES];
	const struct plan_range *first = &session->ranges[object->first_range];
	const struct plan_range *range = &session->ranges[*recent];
	if (*recent - object->first_range < object->range_count &&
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
	*recent = object->first_range + low - 1;
	return &first[low - 1];
}

struct code_address code_address_of(uint64_t address)
{
	const struct mapping *mapping = mapping_at(address);
	struct code_address code = { .address = address, .object = mapping ? mapping->object : 0 };
	if (!code.object)
		return code;
	const struct code_object *object = &session->objects[code.object];
	const struct plan_range *range = range_at(object, address - object->bias);
	code.flags = object->flags;
	if (range) {
		code.function = range->function + object->bias;
		code.end = range->start + range->size + object->bias;
		code.flags = range->flags | (range->flags & RANGE_KEPT ? 0 : object->flags);
		code.rule = range->rule;
		code.is_entry = address == code.function && !(range->flags & RANGE_COLD);
	}
	return code;
}

bool may_share_function(const struct code_address *a, const struct code_address *b)
{
	// In a stripped file, nothing says whose a cold part is.
	return a->object == b->object && (a->function == b->function || !a->function ||
					  !b->function || (a->flags | b->flags) & RANGE_COLD);
}

static uint32_t add_scope(struct scope scope)
{
	uint32_t row = table_next_row(&session->count.scopes, MAX_SCOPES, "functions and contexts");
	scope.function = scope.function ?: row;
	session->scopes[row] = scope;
	threads_add_scope(row);
	table_publish_row(&session->count.scopes, row);
	return row;
}

static uint32_t intern(struct map *map, uint32_t subkey, struct scope scope)
{
	uint32_t row = map_get(map, scope.address, subkey);
	if (!row || session->scopes[row].object != scope.object) {
		row = add_scope(scope);
		map_put(map, scope.address, subkey, row);
	}
	return row;
}

static uint32_t intern_generated(struct scope scope)
{
	uint32_t name = map_get(&names_by_start, scope.address, 0);
	scope.function = map_get(&scopes_by_name, name, 0);
	scope.perf_map_size = perf_map_size;
	uint32_t row = intern(&functions, 0, scope);
	if (name && !scope.function)
		map_put(&scopes_by_name, name, 0, session->scopes[row].function);
	map_put(&generated_pages, align_down(scope.address, PAGE_SIZE), 0, true);
	return row;
}

uint32_t scope_for_root(const struct code_address *code)
{
	bool known = code->function && !(code->flags & RANGE_PLT);
	struct scope scope = { .address = known ? code->function : code->address,
			       .object = code->object,
			       .rule = code->rule };
	return code->object ? intern(&functions, code->object, scope) : intern_generated(scope);
}

void scopes_note_generated(uint64_t start, uint64_t size, uint64_t name, uint64_t map_size)
{
	if (size && !map_get(&name_numbers, name, 0))
		map_put(&name_numbers, name, 0, name_numbers.count + 1);
	if (size)
		map_put(&names_by_start, start, 0, map_get(&name_numbers, name, 0));
	perf_map_size = MIN(map_size, UINT32_MAX);
	uint64_t end = start + MIN(size, LONGEST_GENERATED);
	for (uint64_t address = start; address < end; address++) {
		if (!map_get(&generated_pages, align_down(address, PAGE_SIZE), 0)) {
			address = MIN(address | (PAGE_SIZE - 1), end - 1);
		} else if (map_get(&functions, address, 0)) {
			map_remove(&functions, address, 0);
			cache_invalidate(address, address + 1);
		}
	}
}

static uint32_t intern_variant(uint32_t function, uint32_t caller, uint32_t values, unsigned level)
{
	if (!caller && !values && !level)
		return function;
	uint64_t key = (uint64_t)function << 32 | caller;
	uint32_t subkey = values * (MOST_LEVELS + 1) + level, row = map_get(&variants, key, subkey);
	if (!row) {
		struct scope scope = session->scopes[function];
		scope.kind = SCOPE_FUNCTION;
		scope.caller = caller;
		scope.values = values;
		scope.level = level;
		row = add_scope(scope);
		map_put(&variants, key, subkey, row);
	}
	return row;
}

// The scope as the first of so many callers.
static uint32_t as_caller(uint32_t row, unsigned length)
{
	const struct scope *scope = &session->scopes[row];
	return row && length ? intern_variant(scope->function, as_caller(scope->caller, length - 1),
					      scope->values, 0)
			     : 0;
}

bool scope_has_levels(uint32_t scope)
{
	return !scope_is_hidden(&session->scopes[scope]) &&
	       (mode_counts() || session->settings.always_needs_levels);
}

uint32_t scope_that_pays(uint32_t context)
{
	while (scope_is_hidden(&session->scopes[context_scope(context)]))
		context = session->scopes[context_scope(context)].payer;
	return context_scope(context);
}

uint32_t scope_for_variant(uint32_t context, uint32_t function, uint32_t values, unsigned level)
{
	uint32_t caller = scope_that_pays(context);
	// Direct recursion adds no caller.
	caller = session->scopes[caller].function == function
			 ? session->scopes[caller].caller
			 : as_caller(caller, session->settings.most_callers);
	return intern_variant(function, caller, values, level);
}

static bool needs_selector(const struct code_address *target)
{
	const struct rule *rule = &session->rules[target->rule];
	bool at_entry = target->is_entry || !target->function;
	return at_entry && (rule->triggers || rule->parameter_count ||
			    settings_count_levels(&session->settings, rule));
}

static uint32_t intern_hidden(struct map *map, enum scope_kind kind, uint32_t context,
			      uint64_t site)
{
	return intern(map, context,
		      (struct scope){ site, code_address_of(site).object, kind, context });
}

uint32_t scope_for_site(uint32_t context, uint64_t site)
{
	return intern_hidden(&payers, SCOPE_SKIPPED, context, site);
}

uint32_t scope_for_new_caller(uint32_t scope, uint32_t context)
{
	const struct scope *old = &session->scopes[scope];
	if (old->kind == SCOPE_SELECTOR)
		return intern_hidden(&selectors, SCOPE_SELECTOR, context, old->address);
	if (old->kind != SCOPE_SKIPPED)
		return scope;
	if (session->scopes[context_scope(context)].kind == SCOPE_SKIPPED)
		return context_scope(context);
	return map_get(&skipped, old->address, old->payer) == scope
		       ? intern_hidden(&skipped, SCOPE_SKIPPED, context, old->address)
		       : scope_for_site(context, old->address);
}

// A site's own copy of skipped code makes its callbacks cheap, but a runtime that is skipped has
// thousands of sites in generated code, and each would translate much of the runtime again.
static uint32_t scope_for_skipped(uint32_t context, uint64_t site)
{
	uint64_t most_positions =
		session->settings.code_cache_size / CACHE_BYTES_PER_UNSHARED_POSITION;
	if (!shared_scope && session->count.positions > most_positions && !mode_traces())
		shared_scope = add_scope((struct scope){ .kind = SCOPE_SHARED });
	bool has_own_copy = !shared_scope || map_get(&skipped, site, context);
	return has_own_copy ? intern_hidden(&skipped, SCOPE_SKIPPED, context, site) : shared_scope;
}

// A PLT stub is never shared, since the resolver that it may call is charged to its site.
uint32_t scope_for_call(uint32_t context, uint64_t site, const struct code_address *target)
{
	enum scope_kind kind = session->scopes[context_scope(context)].kind;
	bool is_stub = target->flags & RANGE_PLT, folded = target->flags & FOLDED;
	if (kind == SCOPE_SHARED)
		return folded && !is_stub ? shared_scope
					  : intern_hidden(&selectors, SCOPE_SELECTOR, context, 0);
	if (!folded && needs_selector(target))
		return intern_hidden(&selectors, SCOPE_SELECTOR, context, site);
	if (!folded)
		return scope_for_variant(context, scope_for_root(target), 0, 0);
	if (kind == SCOPE_SKIPPED)
		return context_scope(context);
	return is_stub ? scope_for_site(context, site) : scope_for_skipped(context, site);
}

bool jump_is_call(uint32_t context, const struct code_address *site,
		  const struct code_address *target)
{
	const struct scope *scope = &session->scopes[context_scope(context)];
	bool skipping = scope->kind == SCOPE_SKIPPED || scope->kind == SCOPE_SHARED;
	if (skipping && target->flags & FOLDED)
		return scope->kind == SCOPE_SHARED && target->flags & RANGE_PLT;
	if (site->object != target->object || (site->flags ^ target->flags) & RANGE_PLT)
		return true;
	if (target->flags & RANGE_PLT)
		return false;
	bool loops =
		!skipping && scope->address == target->address && scope->object == target->object;
	return target->is_entry && !loops;
}

bool indirect_jump_is_call(uint32_t context, const struct code_address *site,
			   const struct code_address *target)
{
	if (!site->object && !target->object)
		return target->address - site->address + LONGEST_GENERATED > 2 * LONGEST_GENERATED;
	return jump_is_call(context, site, target);
}
