#include "counts/attribute.h"

// Who pays for a context's instructions.
struct payer {
	bool is_known;
	bool at_site; // Skipped code: all of it is charged at `location`.
	bool is_stub;
	uint32_t function;
	struct location location; // Or else the function's entry.
};

struct attributor {
	const struct session *session;
	struct namer *namer;
	bool addresses, lines;
	struct profile *profile;
	struct payer *payers; // For each context.

	// Neighbouring instructions mostly share these.
	uint32_t line_object, line_file, line_inlined;
	struct source_line line;

	struct names inlined_symbols; // Their addresses, numbered as the names are.
	ARRAY_OF(uint32_t) inlined_names;
};

static uint64_t link_address(const struct attributor *self, uint32_t object, uint64_t address)
{
	return object ? address - self->session->objects[object].bias : address;
}

static uint32_t inlined_name(struct attributor *self, const char *symbol)
{
	if (!symbol)
		return 0;
	// Demangling is slow, and one function is inlined in many places.
	uint32_t number = names_add_bytes(&self->inlined_symbols, &symbol, sizeof(symbol));
	if (number == self->inlined_names.count) {
		CLEANUP(free_memory)
		char *name = name_of_symbol(symbol, self->namer->demangle);
		ARRAY_ADD(self->inlined_names, profile_name(self->profile, name));
	}
	return self->inlined_names.items[number];
}

static struct location locate_fully(struct attributor *self, uint32_t object, uint64_t run_address)
{
	uint64_t address = link_address(self, object, run_address);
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
			self->line_inlined = inlined_name(self, self->line.inlined);
	}
	return (struct location){ address, self->line_file, self->line.number, self->line_inlined };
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

static const struct payer *payer_of(struct attributor *self, uint32_t context)
{
	struct payer *payer = &self->payers[context];
	if (payer->is_known)
		return payer;
	const struct scope *scope = &self->session->scopes[context_scope(context)];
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

static void add_cost(struct profile *profile, struct cost cost)
{
	if (profile->costs.count &&
	    cost_order(&profile->costs.items[profile->costs.count - 1], &cost) == 0)
		profile->costs.items[profile->costs.count - 1].instructions += cost.instructions;
	else
		ARRAY_ADD(profile->costs, cost);
}

static void add_fragment(struct attributor *self, const struct tally *tally,
			 const struct fragment *fragment)
{
	for (uint32_t i = fragment->first_position; i < fragment->first_position + fragment->length;
	     i++) {
		const struct position *position = &self->session->positions[i];
		int64_t cost = tally->runs[i] * position_cost(position);
		if (position->flags & POSITION_REPEATS)
			cost += tally->repeats[i];
		if (cost <= 0)
			continue;
		const struct payer *payer = payer_of(self, fragment->context);
		struct location location = locate_for(self, payer, fragment->object,
						      fragment->address + position->offset);
		add_cost(self->profile, (struct cost){ payer->function, location, cost });
	}
}

static void add_call(struct attributor *self, const struct arc *arc, bool nested,
		     const struct counter *counter)
{
	if (!arc->caller || (counter->count <= 0 && counter->sum <= 0) ||
	    scope_is_hidden(&self->session->scopes[arc->callee]))
		return;
	const struct payer *caller = payer_of(self, arc->caller);
	const struct payer *callee = payer_of(self, context_of(arc->callee, nested));
	struct location site = locate_for(self, caller, arc->site_object, arc->site);
	ARRAY_ADD(self->profile->calls, { { caller->function, site, MAX(counter->sum, 0) },
					  callee->function,
					  callee->location,
					  MAX(counter->count, 0) });
}

void attribute_tally(const struct tally *tally, struct namer *namer, bool addresses, bool lines,
		     struct profile *profile)
{
	const struct session *session = namer->session;
	CLEANUP(free_memory)
	struct payer *payers = allocate(2ul * session->count.scopes, sizeof(*payers));
	struct attributor self = { session, namer, addresses, lines, profile, payers };
	for (uint32_t i = 1; i < session->count.fragments; i++)
		add_fragment(&self, tally, &session->fragments[i]);
	for (uint32_t i = 2; i < 2 * session->count.arcs; i++)
		add_call(&self, &session->arcs[i / 2], i % 2, &tally->arcs[i]);
	names_free(&self.inlined_symbols);
	free(self.inlined_names.items);
	profile_normalize(profile);
}
