#include "engine/cache/promotion.h"

#include "engine/cache/saved_code.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/stack/inlined.h"
#include "engine/timeline_probe.h"
#include "runtime/map.h"

// These bound the growth of the code.
#define LEAST_WEIGHT_INLINED (FULL_WEIGHT / 4)
#define MOST_OPEN_CALLS 8
#define MOST_RECURSIVE_CALLS 3
#define MOST_DISPATCHED_CALLS 2

// After each so many bytes of hot code, a site must be hotter. The second is for code that serves
// one process only and saves it little on each call, so that translating is slow to pay.
#define GROWTH_STEP (128 << 10)
#define FRUGAL_GROWTH_STEP (32 << 10)

// A frame costs next to nothing beside a call of so many instructions.
#define LONGEST_CALL 2000

// A function is inlined no more once its call has cost so many expansions. One that the inlined
// code itself causes will come back, and counts for many.
#define MOST_EXPANSIONS 256
#define EXPANSIONS_OF_FAILURE 64

#define LEAST_SAMPLES 8
#define TARGETS_PER_LOOK 64
#define MOST_TARGETS_SUMMED 4096

static struct map refused; // The scopes of functions whose inlined calls kept failing.
static struct map targets; // The address of an indirect branch, to a note of its target.
static size_t hot_size;

void promotion_forget(void)
{
	map_clear(&targets);
	hot_size = 0;
}

void promotion_note_growth(size_t bytes)
{
	hot_size += bytes;
}

SAVED_STATE
{
	saved_map(&refused);
	saved_map(&targets);
	SAVED_VALUE(hot_size);
}

static bool is_eager(void)
{
	return !mode.hot_mask;
}

bool promotion_wants_inlining(const struct version *caller)
{
	return caller->weight >= LEAST_WEIGHT_INLINED || is_eager();
}

// It falls with depth, since each callee may make many calls.
uint16_t promotion_weight_inside(const struct version *caller)
{
	return caller->weight * 3 / 4;
}

// A selector, the dynamic linker's resolver and a trace all work on frames.
static bool needs_frame(uint32_t caller, uint32_t callee, const struct code_address *target)
{
	enum scope_kind kind = session->scopes[callee].kind;
	bool stays_hidden = callee == caller && kind != SCOPE_SELECTOR && kind != SCOPE_RESOLVER;
	return (kind != SCOPE_FUNCTION && kind != SCOPE_SKIPPED && !stays_hidden) ||
	       target->flags & RANGE_PLT || probe_needs_frame(callee);
}

bool promotion_allows_inlining(const struct version *caller, uint64_t site, uint32_t callee,
			       const struct code_address *target)
{
	unsigned open = 0, recursive = 0, dispatched = 0;
	for (uint32_t arc = caller->inlined; arc; arc = inlined_call(arc)->caller.inlined) {
		open++;
		dispatched += promotion_target_of(session->arcs[arc].site) == MANY_TARGETS;
		recursive += inlined_call(arc)->entry == target->address;
	}
	dispatched += promotion_target_of(site) == MANY_TARGETS;
	// Generated code changes too often to pay.
	return target->object && open < MOST_OPEN_CALLS && recursive < MOST_RECURSIVE_CALLS &&
	       dispatched <= MOST_DISPATCHED_CALLS && !caller->stack_loaded &&
	       !map_get(&refused, target->address, target->object) &&
	       !needs_frame(context_scope(caller->context), callee, target);
}

static bool promote(uint32_t fragment, uint32_t position, uint32_t callee,
		    const struct code_address *target)
{
	const struct translation *translation = &translations[fragment];
	struct version version = cache_version_at(fragment, position);
	uint8_t *start = translation->code + cache_position(fragment, position)->host_offset;
	if (translation->dead || translation->keeps_frame || !session->fragments[fragment].object ||
	    is_diverted(start) ||
	    !promotion_allows_inlining(&version, cache_address_of(fragment, position), callee,
				       target))
		return false;
	uint32_t exit = cache_new_exit((struct exit){
		.target = translation->hot_notes ? cache_hot_notes(fragment)->known_target : 0,
		.fragment = fragment,
		.position = position,
		.kind = EXIT_PROMOTED,
	});
	cache_set_patch_point(exit, patch_divert(start, cache_exit_stub(exit)));
	return true;
}

static size_t growth_step(void)
{
	bool is_frugal = mode_counts() && !mode_simulates() && !saved_code_is_shared();
	return is_frugal ? FRUGAL_GROWTH_STEP : GROWTH_STEP;
}

// The costs of nested calls overlap, and so say nothing about their length.
static bool is_hot(struct counter outermost, struct counter nested)
{
	int64_t calls = outermost.count + nested.count;
	int64_t needed = (int64_t)(mode.hot_mask + 1) * (1 + hot_size / growth_step());
	return mode_inlines() && !is_eager() && calls >= needed &&
	       !(mode_counts() && outermost.sum / LONGEST_CALL > calls);
}

void promotion_note_return(const struct slot *slot, uint32_t arc)
{
	const struct arc *row = &session->arcs[arc];
	const struct counter *counters = &slot_arc_counters(slot)[2 * arc];
	if (!is_hot(counters[0], counters[1]))
		return;
	struct code_address target = code_address_of(cache_call_target(arc));
	if (promote(row->fragment, row->position - 1, row->callee, &target))
		probe_study_branches(slot, row->fragment);
}

bool promotion_by_targets(const struct slot *slot, uint32_t index, uint32_t callee,
			  const struct code_address *target)
{
	struct exit *exit = &exits[index];
	if (++exit->targets % TARGETS_PER_LOOK)
		return false;
	struct counter sums[2] = { 0 };
	unsigned seen = 0;
	for (uint32_t arc = translations[exit->fragment].first_arc;
	     arc && seen++ < MOST_TARGETS_SUMMED; arc = cache_next_arc(arc)) {
		for (unsigned level = 0;
		     level < 2 && session->arcs[arc].position == exit->position + 1; level++) {
			sums[level].sum += slot_arc_counters(slot)[2 * arc + level].sum;
			sums[level].count += slot_arc_counters(slot)[2 * arc + level].count;
		}
	}
	return is_hot(sums[0], sums[1]) && promote(exit->fragment, exit->position, callee, target);
}

bool promotion_at_once(uint32_t index, uint32_t callee, const struct code_address *target)
{
	const struct exit *exit = &exits[index];
	return is_eager() && !translations[exit->fragment].hot_notes &&
	       promote(exit->fragment, exit->position, callee, target);
}

static void add_expansions(uint32_t arc, unsigned count)
{
	struct inlined_call *call = inlined_call(arc);
	if (call->is_retired || (call->expansions += count) < MOST_EXPANSIONS)
		return;
	map_put(&refused, call->entry, code_address_of(call->entry).object, 1);
	inlined_retire(arc);
}

void promotion_note_failure(uint32_t fragment)
{
	if (session->fragments[fragment].inlined)
		add_expansions(session->fragments[fragment].inlined, EXPANSIONS_OF_FAILURE);
}

void promotion_note_obstacle(uint32_t arc)
{
	for (; arc; arc = inlined_call(arc)->caller.inlined)
		add_expansions(arc, 1);
}

uint64_t promotion_target_of(uint64_t site)
{
	uint32_t note = map_get(&targets, site, 0);
	return note ? *(const uint64_t *)cache_note(note) : 0;
}

void promotion_note_target(uint64_t site, uint64_t target)
{
	uint32_t note = map_get(&targets, site, 0);
	if (!note)
		map_put(&targets, site, 0, cache_new_note(&target, sizeof(target)));
	else if (*(const uint64_t *)cache_note(note) != target)
		*(uint64_t *)cache_note(note) = MANY_TARGETS;
}

int promotion_chance_taken(uint64_t branch, uint64_t target, uint64_t next)
{
	uint64_t taken = probe_times_followed(branch, target);
	uint64_t runs = taken + probe_times_followed(branch, next);
	return runs < LEAST_SAMPLES || target == next ? -1 : (int)(taken * FULL_WEIGHT / runs);
}
