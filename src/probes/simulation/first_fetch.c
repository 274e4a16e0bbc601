#include "probes/simulation/first_fetch.h"

#include "engine/cache/saved_state.h"
#include "engine/mode.h"
#include "probes/simulation/simulators.h"

// For each fragment; 0 if it makes its own test.
static uint8_t omitted_sizes[MAX_FRAGMENTS];

SAVED_STATE
{
	SAVED_ROWS(omitted_sizes, mode_simulates() ? session->count.fragments : 0);
}

// Whether the fragment's run up to the position leaves the address's line the newest in its set.
static bool has_fetched(uint32_t fragment, uint32_t position, uint64_t address)
{
	const struct cache_shape *shape = &instruction_shape.cache;
	if (shape->set_mask << shape->line_shift < 2 * CODE_WINDOW_SIZE)
		return false; // Two of its lines might share a set.
	while (position--) {
		const struct position *before = cache_position(fragment, position);
		if (before->ends_block && !before->is_conditional)
			return false;
		if (!((cache_address_of(fragment, position) ^ address) >> shape->line_shift))
			return true;
	}
	return false;
}

// The edge of such a loop has no room for a test.
static bool loops_to_start(const struct builder *builder)
{
	for (const struct step *step = builder->steps; step < builder->steps + builder->step_count;
	     step++)
		if (step->instruction.kind == INSTRUCTION_BRANCH &&
		    branch_target_of(builder, step) == builder->start.address)
			return true;
	return false;
}

void first_fetch_omit(const struct builder *builder, struct access_order *order)
{
	const struct translate_request *request = &builder->request;
	const struct access *fetch = order->accesses;
	omitted_sizes[builder->fragment] = 0;
	if (!order->count || !request->source || !builder->start.object || order->flags_live[0] ||
	    access_is_always_simulated(fetch) ||
	    cache_further_lines(&instruction_shape.cache, request->address, fetch->use.size) ||
	    !has_fetched(request->source, request->position, request->address) ||
	    loops_to_start(builder))
		return;
	omitted_sizes[builder->fragment] = fetch->use.size;
	order->first = 1;
}

bool first_fetch_is_owed(uint32_t source, uint32_t position, uint32_t target, struct access *fetch)
{
	uint64_t address = session->fragments[target].address;
	if (!target || !omitted_sizes[target] || has_fetched(source, position, address))
		return false;
	*fetch = access_at(ACCESS_FETCH, 0, address, omitted_sizes[target]);
	fetch->group_size = 1;
	return true;
}
