#include "count/validation.h"

#include "channel/shared_code.h"

// Row 0 of a table may be named even while the table is empty.
static bool is_row(uint64_t index, uint32_t count)
{
	return index < count || !index;
}

static bool is_context(const struct session *session, uint32_t context)
{
	return is_row(context_scope(context), session->count.scopes);
}

static bool is_object(const struct client *client, uint32_t object)
{
	return is_row(object, MAX(client->images.count, client->expected_objects));
}

static bool is_position(const struct session *session, uint32_t fragment, uint32_t position)
{
	return is_row(fragment, session->count.fragments) &&
	       position <= session->fragments[fragment].length;
}

static bool counts_are_valid(const struct session *session)
{
	const struct table_counts *count = &session->count;
	bool simulates = simulation_is_wanted(&session->settings.simulation);
	return count->rules <= MAX_RULES && count->values <= MAX_VALUES &&
	       count->scopes <= MAX_SCOPES && count->fragments <= MAX_FRAGMENTS &&
	       count->positions <= MAX_POSITIONS && count->edges <= MAX_EDGES &&
	       count->arcs <= (simulates ? MAX_SIMULATED_ARCS : MAX_ARCS) &&
	       count->counters <= session_most_counters(session);
}

// A chain of payers or of values leads to ever earlier rows, and so it ends.
static bool scopes_are_valid(const struct client *client)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 0; i < session->count.scopes; i++) {
		const struct scope *scope = &session->scopes[i];
		if (!is_object(client, scope->object) ||
		    (scope_is_hidden(scope) && context_scope(scope->payer) >= i) ||
		    !is_row(scope->caller, session->count.scopes) ||
		    !is_row(scope->values, session->count.values) ||
		    !is_row(scope->rule, session->count.rules))
			return false;
	}
	for (uint32_t i = 1; i < session->count.values; i++) {
		const struct argument_value *value = &session->values[i];
		if (value->earlier >= i || value->parameter >= MOST_PARAMETERS)
			return false;
	}
	return true;
}

static bool has_valid_names(const struct client *client, const struct fragment *fragment)
{
	return is_context(client->shared.session, fragment->context) &&
	       is_object(client, fragment->object);
}

static bool fragments_are_valid(const struct client *client)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 0; i < session->count.fragments; i++) {
		const struct fragment *fragment = &session->fragments[i];
		if (!has_valid_names(client, fragment) ||
		    !is_row(fragment->inlined, session->count.arcs) ||
		    !is_row((uint64_t)fragment->first_position + fragment->length,
			    session->count.positions))
			return false;
	}
	return true;
}

// A process that is killed while it translates leaves edges of a fragment that has no row yet.
static bool has_valid_source(const struct client *client, const struct edge *edge)
{
	const struct session *session = client->shared.session;
	if (edge->kind == EDGE_ARC_EVENT)
		return is_row(edge->source / 2, session->count.arcs);
	if (edge->source < session->count.fragments)
		return is_position(session, edge->source, edge->position);
	return edge->source < MAX_FRAGMENTS &&
	       has_valid_names(client, &session->fragments[edge->source]) &&
	       session->fragments[edge->source].first_position < MAX_POSITIONS;
}

static bool has_valid_event(const struct edge *edge)
{
	if (edge->kind == EDGE_EVENT_PAIR)
		return edge->target < SIMULATED_EVENTS - 1;
	return edge->kind < EDGE_EVENT || edge->target < EVENT_COUNT;
}

static bool edges_are_valid(const struct client *client)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (!is_row(edge->counter, session->count.counters) ||
		    !has_valid_source(client, edge) || !has_valid_event(edge))
			return false;
	}
	return true;
}

static bool arcs_are_valid(const struct client *client)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 0; i < session->count.arcs; i++) {
		const struct arc *arc = &session->arcs[i];
		if (!is_context(session, arc->caller) ||
		    !is_row(arc->callee, session->count.scopes) || !is_row(arc->inlined_in, i) ||
		    !is_object(client, arc->site_object) ||
		    (context_selects_payer(session->scopes, arc->caller) &&
		     !is_row(arc->site, session->count.scopes)))
			return false;
	}
	return true;
}

static struct error *overwritten(const struct client *client, const char *what)
{
	return error_new("process %d has overwritten everycall's %s, so it has no profile",
			 client->process->pid, what);
}

struct error *validate_tables(const struct client *client)
{
	if (!counts_are_valid(client->shared.session))
		return overwritten(client, "sizes of tables");
	if (client->shared.session->count.objects > client->images.count)
		return overwritten(client, "table of objects");
	if (!scopes_are_valid(client))
		return overwritten(client, "table of functions");
	if (!fragments_are_valid(client) || !edges_are_valid(client))
		return overwritten(client, "table of translated code");
	return arcs_are_valid(client) ? NULL : overwritten(client, "table of calls");
}

static bool frames_are_valid(const struct session *session, const struct slot *slot)
{
	for (size_t i = 0; i < slot_depth(slot); i++) {
		uint32_t index = frame_arc(&slot_frames(slot)[i]);
		if (index >= session->count.arcs ||
		    (session->arcs[index].fragment &&
		     !is_position(session, session->arcs[index].fragment,
				  session->arcs[index].position)))
			return false;
	}
	return true;
}

struct error *validate_slot(const struct client *client, uint32_t index)
{
	const struct session *session = client->shared.session;
	const struct slot *slot = shared_session_slot(&client->shared, index);
	const struct slot_group *group = &client->shared.groups[slot_group_of(index)].layout;
	bool is_valid = group->slot_offset ==
				settings_group_offset(&session->settings, slot_group_of(index)) &&
			slot_depth(slot) <= (group->slot_size - group->slot_offset - SLOT_FRAMES) /
						    FRAME_SIZE &&
			slot->open_roots <= MAX_OPEN_ROOTS &&
			(slot_is_running(slot) || !slot->fragment ||
			 is_position(session, slot->fragment, slot->position)) &&
			frames_are_valid(session, slot);
	return is_valid ? NULL : overwritten(client, "record of a thread's calls");
}

// A row's parent and its original are earlier ones. The rows before the first are never written.
static bool tree_is_valid(const struct client *client, const struct call_stack *rows,
			  uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		if (!is_row(rows[i].parent, i) || !is_object(client, rows[i].site_object) ||
		    !is_context(client->shared.session, rows[i].context) ||
		    (rows[i].is_alias && (rows[i].original >= i || !rows[i].original)) ||
		    (i < FIRST_CALL_STACK && rows[i].context))
			return false;
	return true;
}

struct error *validate_call_stacks(const struct client *client, const struct slot_set *set,
				   const struct session_settings *settings)
{
	struct call_stack_layout layout = call_stack_layout_of(settings);
	for (unsigned i = 0; i < client->shared.group_count; i++)
		if (client->shared.groups[i].layout.slot_offset !=
		    settings_group_offset(settings, i))
			return overwritten(client, "settings");
	const struct slot *first_slot = shared_session_slot(&client->shared, 0);
	uint32_t count = call_stack_count(&layout, first_slot);
	bool is_valid = tree_is_valid(client, slot_part(first_slot, layout.tree), count);
	for (size_t i = 0; i < set->count; i++)
		for (size_t depth = 0; depth < slot_depth(set->slots[i]); depth++)
			is_valid &= frame_call_stack(&slot_frames(set->slots[i])[depth]) < count;
	return is_valid ? NULL : overwritten(client, "tree of call stacks");
}

struct error *validate_heap(const struct client *client, const struct heap_table *table,
			    uint32_t call_stacks)
{
	const struct session *session = client->shared.session;
	for (uint32_t i = 0; i < heap_path_count(table); i++) {
		const struct heap_path *path = &table->paths[i];
		if (!is_row(path->parent, i) || !is_context(session, path->caller) ||
		    !is_context(session, path->callee) || !is_object(client, path->site_object) ||
		    !is_row(path->call_stack, call_stacks) ||
		    (context_selects_payer(session->scopes, path->caller) &&
		     !is_row(path->site, session->count.scopes)))
			return overwritten(client, "table of allocations");
	}
	return NULL;
}
