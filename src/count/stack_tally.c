#include "count/stack_tally.h"

#include "count/columns.h"
#include "count/counters.h"
#include "profile/stacks.h"

static void add_events(struct stack_tally *tally, const struct frame *frame,
		       const int64_t events[SIMULATED_EVENTS])
{
	const struct call_stack_layout *layout = &tally->layout;
	int64_t *amounts = tally->amounts + (size_t)frame_call_stack(frame) * layout->event_count;
	for (uint32_t i = 0; i < layout->simulated_count; i++)
		amounts[i] += events[layout->events[i]];
}

// The work that a function did just before a call is in the running totals only after that call.
static void add_open_events(struct stack_tally *tally, const struct slot *slot)
{
	const struct session *session = tally->session;
	const struct frame *top = &slot_frames(slot)[slot_depth(slot) - 1];
	for (const struct frame *frame = top; frame > slot_frames(slot); frame--) {
		const struct arc *arc = &session->arcs[frame_arc(frame)];
		int64_t pending[SIMULATED_EVENTS] = { 0 };
		if (arc->fragment)
			events_add_work(pending,
					session_work_at(session, arc->fragment, arc->position),
					frame_calls(frame));
		add_events(tally, frame - 1, pending);
	}
	const struct call_stack_header *header = slot_part(slot, tally->layout.header);
	int64_t owed[SIMULATED_EVENTS] = { 0 };
	events_add(owed, slot->events, 1);
	events_add(owed, slot->hidden_events, 1);
	events_add(owed, header->event_marks, -1);
	if (!slot_is_running(slot) && slot->fragment)
		events_add_work(owed, session_work_at(session, slot->fragment, slot->position), 1);
	add_events(tally, top, owed);
}

static void add_open_calls(struct stack_tally *tally, const struct slot *slot)
{
	CLEANUP(free_memory) int64_t *costs = tally_open_costs(tally->session, slot);
	for (size_t i = 0; i < slot_depth(slot); i++) {
		const struct frame *frame = &slot_frames(slot)[i];
		tally->counters[frame_call_stack(frame)].sum += costs[i];
		tally->counters[frame_call_stack(frame)].count += frame_calls(frame);
	}
}

// Leaves each stack with its own cost, and each alias with nothing. A row is changed only after its
// turn, since parents and originals are earlier rows.
static void find_own_costs(struct stack_tally *tally)
{
	size_t event_count = tally->layout.event_count;
	for (uint32_t number = FIRST_CALL_STACK; number < tally->row_count; number++) {
		struct counter counter = tally->counters[number];
		int64_t *amounts = tally->amounts + number * event_count;
		if (!counter.sum && !counter.count &&
		    amounts_are_zero((uint64_t *)amounts, event_count))
			continue;
		const struct call_stack *row = &tally->rows[number];
		tally->counters[row->parent].sum -= counter.sum;
		if (!row->is_alias)
			continue;
		tally->counters[row->original].sum += counter.sum;
		tally->counters[row->original].count += counter.count;
		tally->counters[number] = (struct counter){ 0 };
		for (size_t i = 0; i < event_count; i++) {
			tally->amounts[row->original * event_count + i] += amounts[i];
			amounts[i] = 0;
		}
	}
}

struct stack_tally stack_tally_count(const struct slot_set *set, const struct slot *first_slot,
				     const struct session_settings *settings,
				     struct attributor *attributor)
{
	struct call_stack_layout layout = call_stack_layout_of(settings);
	size_t count = call_stack_count(&layout, first_slot);
	struct stack_tally tally = {
		.session = set->session,
		.layout = layout,
		.rows = slot_part(first_slot, layout.tree),
		.row_count = count,
		.counters = counters_sum(set, layout.counters, count),
		.amounts = (int64_t *)counters_sum(set, layout.amounts,
						   (count * layout.event_count + 1) / 2),
		.attributor = attributor,
		.profile = attributor_profile(attributor),
		.indexes = allocate(count, sizeof(*tally.indexes)),
	};
	for (size_t i = 0; i < set->count; i++) {
		const struct slot *slot = set->slots[i];
		add_open_calls(&tally, slot);
		if (slot_depth(slot) && layout.simulated_count)
			add_open_events(&tally, slot);
	}
	find_own_costs(&tally);
	return tally;
}

void stack_tally_free(struct stack_tally *tally)
{
	free(tally->counters);
	free(tally->amounts);
	free(tally->indexes);
}

static bool is_hidden(const struct stack_tally *tally, uint32_t number)
{
	return scope_is_hidden(&tally->session->scopes[context_scope(tally->rows[number].context)]);
}

// Hidden code has no stack of its own, so its calls are made where it was entered.
static uint32_t inlining_of_call(const struct stack_tally *tally, const struct call_stack *row)
{
	while (is_hidden(tally, row->parent))
		row = &tally->rows[row->parent];
	if (!row->site || !row->parent)
		return 0;
	return attribute_place(tally->attributor, tally->rows[row->parent].context,
			       row->site_object, row->site)
		.location.inlining;
}

// The row's parent has its index.
static uint32_t push_row(const struct stack_tally *tally, uint32_t number)
{
	const struct call_stack *row = &tally->rows[number];
	uint32_t parent = row->parent ? tally->indexes[row->parent] - 1 : NO_STACK;
	if (row->context == ELIDED_CONTEXT)
		return stacks_push(tally->profile, 0, parent, stacks_elision(tally->profile));
	if (is_hidden(tally, number) && parent != NO_STACK)
		return parent;
	return stacks_push_from(tally->profile, 0, parent, inlining_of_call(tally, row),
				attribute_function(tally->attributor, row->context));
}

uint32_t stack_tally_index(struct stack_tally *tally, uint32_t number)
{
	number = call_stack_original(tally->rows, number);
	if (tally->indexes[number])
		return tally->indexes[number] - 1;
	ARRAY_OF(uint32_t) missing = { 0 };
	for (uint32_t at = number; at && !tally->indexes[at]; at = tally->rows[at].parent)
		ARRAY_ADD(missing, at);
	while (missing.count--)
		tally->indexes[missing.items[missing.count]] =
			push_row(tally, missing.items[missing.count]) + 1;
	free(missing.items);
	return tally->indexes[number] - 1;
}

// A thread that was killed can leave an amount below zero.
static void add_row(struct stack_tally *tally, uint32_t number, const size_t columns[EVENT_COUNT])
{
	const struct counter *counter = &tally->counters[number];
	size_t event_count = tally->layout.event_count;
	const int64_t *amounts = tally->amounts + number * event_count;
	if (!counter->count && !counter->sum &&
	    amounts_are_zero((const uint64_t *)amounts, event_count))
		return;
	uint32_t stack = stack_tally_index(tally, number);
	if (!is_hidden(tally, number))
		tally->profile->stacks.items[stack].calls += MAX(counter->count, 0);
	uint64_t *sums = stacks_amounts(tally->profile, stack);
	sums[INSTRUCTIONS] += MAX(counter->sum, 0);
	for (size_t i = 0; i < event_count; i++)
		if (columns[i] != NO_EVENT)
			sums[columns[i]] += MAX(amounts[i], 0);
}

void stack_tally_add_to_profile(struct stack_tally *tally)
{
	size_t columns[EVENT_COUNT] = { 0 };
	for (size_t i = 0; i < tally->layout.event_count; i++)
		columns[i] = columns_find(tally->profile, tally->layout.events[i]);
	// stack_balance() finds out which functions had the cost of the overflow.
	if (tally->counters[CALL_STACK_OVERFLOW].sum)
		stack_tally_index(tally, CALL_STACK_OVERFLOW);
	for (uint32_t number = FIRST_CALL_STACK; number < tally->row_count; number++)
		add_row(tally, number, columns);
}
