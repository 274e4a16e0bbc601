#include "count/heap_tally.h"

#include "base/log.h"
#include "channel/shared_code.h"
#include "count/columns.h"
#include "profile/stacks.h"

#define HEAP_EVENTS (EVENT_COUNT - FIRST_HEAP_EVENT)

// In the order of the events.
struct heap_amounts {
	uint64_t of[HEAP_EVENTS];
};

static bool has_counts_of(struct heap_choice choice, uint32_t slot)
{
	if (choice.has_stale && (choice.stale_slot == ALL_SLOTS || choice.stale_slot == slot))
		return false;
	if (choice.slot == ALL_SLOTS || choice.slot == slot)
		return true;
	return choice.has_rest && (slot >= shared_session_slot_count(choice.shared) ||
				   !shared_session_slot(choice.shared, slot)->thread_number);
}

static struct heap_amounts own_amounts(const struct heap_table *table, struct heap_choice choice,
				       const struct heap_path *path)
{
	bool counts = has_counts_of(choice, path->slot);
	return (struct heap_amounts){ {
		counts * path->allocations,
		counts * path->bytes,
		counts * path->temporaries,
		choice.has_rest * heap_path_at_peak(path, table->size.peak),
		choice.has_rest * path->live,
	} };
}

// The line that has called the allocator; or if that is skipped code, the line that pays for it.
static struct place place_of(const struct heap_table *table, const struct heap_path *path,
			     const struct stack_tally *stacks)
{
	const struct scope *scopes = stacks->session->scopes;
	while (path->parent && context_is_shared(scopes, path->caller))
		path = &table->paths[path->parent];
	if (!path->caller)
		return (struct place){ stacks_elision(stacks->profile) };
	uint32_t payer = context_selects_payer(scopes, path->caller) ? context_of(path->site, false)
								     : path->caller;
	return attribute_place(stacks->attributor, payer, path->site_object, path->site);
}

static uint64_t *amounts_of_call(const struct heap_path *path, const struct stack_tally *stacks)
{
	struct arc arc = { .site = path->site,
			   .caller = path->caller,
			   .callee = context_scope(path->callee),
			   .site_object = path->site_object };
	return attribute_call(stacks->attributor, &arc, context_is_nested(path->callee), 0);
}

void heap_tally_add_to_profile(const struct heap_table *table, struct heap_choice choice,
			       struct stack_tally *stacks)
{
	struct profile *profile = stacks->profile;
	size_t first_column = columns_find(profile, FIRST_HEAP_EVENT);
	uint32_t count = heap_path_count(table);
	CLEANUP(free_memory) struct heap_amounts *above = allocate(count, sizeof(*above));
	for (uint32_t i = count; i-- > HEAP_PATH_OVERFLOW;) {
		const struct heap_path *path = &table->paths[i];
		struct heap_amounts own = own_amounts(table, choice, path);
		uint64_t *call = amounts_are_zero(above[i].of, HEAP_EVENTS)
					 ? NULL
					 : amounts_of_call(path, stacks);
		if (call)
			amounts_add(call + first_column, above[i].of, HEAP_EVENTS);
		amounts_add(above[path->parent].of, above[i].of, HEAP_EVENTS);
		amounts_add(above[path->parent].of, own.of, HEAP_EVENTS);
		if (amounts_are_zero(own.of, HEAP_EVENTS))
			continue;
		struct place place = place_of(table, path, stacks);
		amounts_add(profile_add_cost(profile, place) + first_column, own.of, HEAP_EVENTS);
		// stack_balance() finds a stack for the others.
		if (path->call_stack >= FIRST_CALL_STACK) {
			uint32_t stack = stack_tally_index(stacks, path->call_stack);
			amounts_add(stacks_amounts(profile, stack) + first_column, own.of,
				    HEAP_EVENTS);
		}
		profile_tidy(profile);
	}
	profile_normalize(profile);
}

void heap_tally_warn(const struct heap_table *table, const struct client *client)
{
	const struct session *session = client->shared.session;
	const char *program = process_program(client->process);
	bool has_allocator = false;
	for (uint32_t i = 0; i < session->count.rules; i++)
		has_allocator |= allocator_gives_block(session->rules[i].allocator);
	if (!has_allocator && !client->process->just_forked)
		log_warning("--heap found no allocator in %s, so its heap events are 0; if it is "
			    "stripped, install its symbols, or else name its own allocator with "
			    "--heap-allocator",
			    program);
	if (heap_path_count(table) >= MOST_HEAP_PATHS)
		log_warning("%s allocated through more than %d paths of calls, so the lines of its "
			    "outer calls lack some inclusive heap costs; stacks, functions and the "
			    "lines that allocate are exact",
			    program, MOST_HEAP_PATHS);
}
