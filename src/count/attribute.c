#include "count/attribute.h"

#include "channel/shared_code.h"
#include "count/columns.h"
#include "count/inlinings.h"
#include "count/jumps.h"
#include "count/shares.h"

#define UNPAID_NAME "(skipped code)"

// Who pays for a context's instructions.
struct payer {
	bool is_known;
	bool at_site; // Skipped code: all of it is charged at `location`.
	bool is_stub;
	uint32_t function;
	struct location location; // Or else the function's entry.
	size_t latest_cost;	  // An index in the profile's costs.
};

struct attributor {
	const struct session *session;
	struct namer *namer;
	bool addresses, lines;
	struct profile *profile;
	struct payer *payers;	     // For each context.
	size_t columns[EVENT_COUNT]; // In the profile; or NO_EVENT.

	// Neighbouring instructions mostly share these.
	uint32_t line_object, line_file, line_inlining;
	struct source_line line;

	struct inlinings inlinings;

	struct shares shares;
	uint32_t shared_context;
};

static struct location locate_fully(struct attributor *self, uint32_t object, uint64_t run_address)
{
	uint64_t address = session_link_address(self->session, object, run_address);
	if (!object)
		return (struct location){ address };
	if (object != self->line_object || address < self->line.start ||
	    address >= self->line.end) {
		struct source_line earlier = self->line;
		self->line_object = object;
		self->line = image_line(self->namer->images[object], address);
		if (self->line.file != earlier.file)
			self->line_file =
				self->line.file ? profile_name(self->profile, self->line.file) : 0;
		if (self->line.inlined != earlier.inlined)
			self->line_inlining = inlinings_find(&self->inlinings, self->line.inlined);
	}
	struct location location = { address, self->line_file, self->line.number };
	location_set_inlining(&location, self->profile, self->line_inlining);
	return location;
}

static struct location locate(struct attributor *self, uint32_t object, uint64_t address)
{
	struct location location = locate_fully(self, object, address);
	if (!self->addresses)
		location.address = 0;
	else if (!self->lines)
		location.line = 0;
	return location;
}

static uint32_t add_function(struct attributor *self, uint32_t context, uint32_t object,
			     uint64_t address)
{
	CLEANUP(free_memory) char *name = namer_context(self->namer, context);
	struct function function = {
		.object = object ? profile_name(self->profile,
						image_path(self->namer->images[object]))
				 : 0,
		.file = locate_fully(self, object, address).file,
		.name = profile_name(self->profile, name),
	};
	return profile_function(self->profile, function);
}

static struct payer *payer_of(struct attributor *self, uint32_t context)
{
	struct payer *payer = &self->payers[context];
	if (payer->is_known)
		return payer;
	const struct scope *scope = &self->session->scopes[context_scope(context)];
	if (scope->kind == SCOPE_SHARED) {
		struct function unpaid = { .name = profile_name(self->profile, UNPAID_NAME) };
		*payer = (struct payer){ .is_known = true,
					 .at_site = true,
					 .function = profile_function(self->profile, unpaid) };
		return payer;
	}
	if (scope_is_hidden(scope)) {
		*payer = *payer_of(self, scope->payer);
		if (!payer->at_site)
			payer->location =
				locate(self, payer->is_stub ? 0 : scope->object, scope->address);
		payer->at_site = true;
		return payer;
	}
	payer->is_known = true;
	payer->is_stub = namer_is_stub(self->namer, scope);
	uint32_t object = payer->is_stub ? 0 : scope->object;
	payer->function = add_function(self, context, object, scope->address);
	payer->location = locate(self, object, scope->address);
	return payer;
}

static struct location locate_for(struct attributor *self, const struct payer *payer,
				  uint32_t object, uint64_t address)
{
	return payer->at_site ? payer->location
			      : locate(self, payer->is_stub ? 0 : object, address);
}

static void add_simulated(const struct attributor *self, uint64_t *amounts,
			  const int64_t events[SIMULATED_EVENTS])
{
	for (size_t event = 0; event < SIMULATED_EVENTS; event++)
		if (events[event] > 0 && self->columns[event] != NO_EVENT)
			amounts[self->columns[event]] += events[event];
}

// A function with no lines has one place, which all its fragments come back to.
static uint64_t *cost_at(struct attributor *self, struct payer *payer, uint32_t object,
			 uint64_t address)
{
	struct profile *profile = self->profile;
	struct place place = { payer->function,
			       .location = locate_for(self, payer, object, address) };
	if (payer->latest_cost < profile->costs.count &&
	    place_order(&profile->costs.items[payer->latest_cost].place, &place) == 0)
		return profile_amounts(profile, profile->costs.items[payer->latest_cost].amounts);
	uint64_t *amounts = profile_add_cost(profile, place);
	payer->latest_cost = profile->costs.count - 1;
	return amounts;
}

static uint64_t *cost_in(struct attributor *self, const struct fragment *fragment, uint64_t address)
{
	if (!context_is_shared(self->session->scopes, fragment->context))
		return cost_at(self, payer_of(self, fragment->context), fragment->object, address);
	self->shared_context = fragment->context;
	return self->shares.unpaid;
}

// For how many bytes the result of the latest cost_in() holds.
static uint64_t reach_of_cost(const struct attributor *self, const struct fragment *fragment,
			      uint64_t address)
{
	const struct payer *payer = &self->payers[fragment->context];
	uint32_t object = fragment->object;
	if (payer->at_site || fragment->context == self->shared_context)
		return UINT32_MAX;
	if (self->addresses)
		return 1;
	return payer->is_stub || !object
		       ? UINT32_MAX
		       : MIN(self->line.end - session_link_address(self->session, object, address),
			     UINT32_MAX);
}

// As in a file with no lines.
static bool has_one_place(struct attributor *self, const struct fragment *fragment)
{
	if (context_is_shared(self->session->scopes, fragment->context))
		return false;
	locate_for(self, payer_of(self, fragment->context), fragment->object, fragment->address);
	return reach_of_cost(self, fragment, fragment->address) >= 1 << POSITION_OFFSET_BITS;
}

static void add_instructions(struct attributor *self, const struct tally *tally, uint32_t index)
{
	const struct fragment *fragment = &self->session->fragments[index];
	const struct position_count *count = tally_positions(self->session, tally, index);
	uint64_t *amounts = NULL, place_end = 0;
	for (uint32_t i = fragment->first_position; i < fragment->first_position + fragment->length;
	     i++, count++) {
		const struct position *position = &self->session->positions[i];
		int64_t cost = count->runs * position_cost(position) + count->repeats;
		self->profile->repeats += MAX(count->repeats, 0);
		if (cost <= 0)
			continue;
		uint64_t address = fragment->address + position->offset;
		// An unrolled loop goes back.
		if (!amounts || address >= place_end || position->offset <= position[-1].offset) {
			amounts = cost_in(self, fragment, address);
			place_end = address + reach_of_cost(self, fragment, address);
		}
		amounts[INSTRUCTIONS] += cost;
		if (tally->arc_events) {
			int64_t events[SIMULATED_EVENTS] = { 0 };
			tally_add_work(self->session, i, count->runs, events);
			add_simulated(self, amounts, events);
		}
	}
}

static void add_fragment(struct attributor *self, const struct tally *tally, uint32_t index)
{
	const struct fragment *fragment = &self->session->fragments[index];
	int64_t cost = tally->arc_events ? 0 : tally_plain_cost(tally, index);
	if (cost && has_one_place(self, fragment))
		cost_in(self, fragment, fragment->address)[INSTRUCTIONS] += cost;
	else
		add_instructions(self, tally, index);
}

uint64_t *attribute_call(struct attributor *self, const struct arc *arc, bool is_nested,
			 uint64_t count)
{
	if (!arc->caller || scope_is_hidden(&self->session->scopes[arc->callee]))
		return NULL;
	bool is_callback = context_selects_payer(self->session->scopes, arc->caller);
	const struct payer *caller =
		payer_of(self, is_callback ? context_of(arc->site, false) : arc->caller);
	const struct payer *callee = payer_of(self, context_of(arc->callee, is_nested));
	struct call call = {
		.from = { caller->function,
			  .location = locate_for(self, caller, arc->site_object, arc->site) },
		.callee = callee->function,
		.target = callee->location,
		.count = count,
	};
	return profile_add_call(self->profile, call);
}

// `index` is that of the arc's counter.
static void add_call(struct attributor *self, uint32_t index, int64_t count,
		     const uint64_t amounts[MOST_AMOUNTS])
{
	const struct arc *arc = &self->session->arcs[index / 2];
	if (!arc->caller)
		return;
	shares_add_arc(&self->shares, self->session, arc, amounts);
	uint64_t *sums = attribute_call(self, arc, index % 2, MAX(count, 0));
	if (sums)
		amounts_add(sums, amounts, self->profile->events.count);
}

static void add_arc(struct attributor *self, const struct tally *tally, uint32_t index)
{
	const struct counter *arc = &tally->arcs[index];
	if (arc->count <= 0 && arc->sum <= 0)
		return;
	uint64_t amounts[MOST_AMOUNTS] = { [INSTRUCTIONS] = MAX(arc->sum, 0) };
	if (tally->arc_events)
		add_simulated(self, amounts, tally->arc_events[index].events);
	add_call(self, index, arc->count, amounts);
}

static void add_shares(struct attributor *self)
{
	size_t events = self->profile->events.count;
	ARRAY_FOR_EACH(share, self->shares.all) {
		uint64_t amounts[MOST_AMOUNTS];
		shares_pay(&self->shares, share, amounts);
		if (!amounts_are_zero(amounts, events))
			amounts_add(cost_at(self, payer_of(self, share->context), share->object,
					    share->site),
				    amounts, events);
	}
	if (!amounts_are_zero(self->shares.unpaid, events))
		amounts_add(cost_at(self, payer_of(self, self->shared_context), 0, 0),
			    self->shares.unpaid, events);
	shares_free(&self->shares);
}

static void add_event(struct attributor *self, const struct edge *edge, enum event which,
		      int64_t amount)
{
	size_t event = self->columns[which];
	if (event == NO_EVENT || amount <= 0)
		return;
	if (edge->kind == EDGE_ARC_EVENT) {
		uint64_t amounts[MOST_AMOUNTS] = { 0 };
		amounts[event] = amount;
		add_call(self, edge->source, 0, amounts);
		return;
	}
	const struct fragment *fragment = &self->session->fragments[edge->source];
	const struct position *position =
		&self->session->positions[fragment->first_position + edge->position];
	cost_in(self, fragment, fragment->address + position->offset)[event] += amount;
}

static void add_events(struct attributor *self, const struct tally *tally)
{
	const struct session *session = self->session;
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		const struct counter *counter = &tally->counters[edge->counter];
		if (edge->kind == EDGE_EVENT_PAIR) {
			add_event(self, edge, edge->target, counter->sum);
			add_event(self, edge, edge->target + 1, counter->count);
		} else if (edge->kind >= EDGE_EVENT) {
			add_event(self, edge, edge->target, counter->count);
		}
	}
}

struct attributor *attributor_new(struct namer *namer, bool addresses, bool lines,
				  struct profile *profile)
{
	const struct session *session = namer->session;
	struct payer *payers = allocate(2ul * session->count.scopes, sizeof(*payers));
	struct attributor self = { session, namer, addresses, lines, profile, payers };
	self.inlinings = (struct inlinings){ profile, namer->demangle };
	for (size_t event = 0; event < EVENT_COUNT; event++)
		self.columns[event] = columns_find(profile, event);
	return copy_bytes(&self, sizeof(self));
}

void free_attributor(struct attributor **self)
{
	inlinings_free(&(*self)->inlinings);
	free((*self)->payers);
	free(*self);
}

struct profile *attributor_profile(const struct attributor *self)
{
	return self->profile;
}

uint32_t attribute_function(struct attributor *self, uint32_t context)
{
	return payer_of(self, context)->function;
}

struct place attribute_place(struct attributor *self, uint32_t context, uint32_t object,
			     uint64_t address)
{
	const struct payer *payer = payer_of(self, context);
	return (struct place){ payer->function,
			       .location = locate_for(self, payer, object, address) };
}

void attribute_tally(struct attributor *self, const struct tally *tally)
{
	const struct session *session = self->session;
	for (uint32_t i = 1; i < session->count.fragments; i++)
		if (tally_has_run(tally, i))
			add_fragment(self, tally, i);
	for (uint32_t i = 2; i < 2 * session->count.arcs; i++)
		add_arc(self, tally, i);
	add_events(self, tally);
	jumps_add_to_profile(self, session, tally);
	add_shares(self);
	profile_normalize(self->profile);
}
