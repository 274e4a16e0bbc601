#include "counts/attribute.h"

#include "symbols/demangle.h"
#include "symbols/perf_map.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

// Who pays for a context's instructions.
struct payer {
	bool is_known;
	bool at_site; // Skipped code: all of it is charged at `location`.
	bool is_stub; // One that is not skipped. As in Callgrind, it is in no object.
	uint32_t function;
	struct location location; // Or else the function's entry.
};

struct attributor {
	const struct session *session;
	const struct attribution *options;
	struct profile *profile;
	struct payer *payers; // For each context.

	// Neighbouring instructions mostly share these.
	uint32_t line_object, line_file, line_inlined;
	struct source_line line;

	struct names inlined_symbols; // Their addresses, numbered as the names are.
	ARRAY_OF(uint32_t) inlined_names;

	bool has_perf_map;
	struct perf_map perf_map;
};

char *attribute_symbol_name(const char *symbol, bool demangled)
{
	static const char *const below_main[] = { "_start", "__libc_start_call_main",
						  "__libc_start_main" };
	for (size_t i = 0; i < COUNT_OF(below_main); i++)
		if (strcmp(symbol, below_main[i]) == 0)
			symbol = "(below main)";
	return demangled ? demangle(symbol) : copy_bytes(symbol, strlen(symbol));
}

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
		char *name = attribute_symbol_name(symbol, self->options->demangle);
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
		self->line = image_line(self->options->images[object], address);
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
	if (!self->options->addresses)
		location.address = 0;
	else if (!self->options->lines)
		location.line = 0;
	return location;
}

static const struct perf_symbol *generated_symbol(struct attributor *self, uint64_t address)
{
	if (!self->has_perf_map) {
		CLEANUP(free_memory)
		char *path = format_text("/tmp/perf-%d.map", self->options->pid);
		perf_map_read(path, &self->perf_map);
		self->has_perf_map = true;
	}
	return perf_map_find(&self->perf_map, address);
}

static const struct piece *piece_of(const struct attributor *self, const struct scope *scope)
{
	if (!scope->object)
		return NULL;
	return functions_find(image_functions(self->options->images[scope->object]),
			      link_address(self, scope->object, scope->address));
}

static char *name_of(struct attributor *self, const struct scope *scope)
{
	uint64_t address = link_address(self, scope->object, scope->address);
	if (!scope->object) {
		const struct perf_symbol *symbol = generated_symbol(self, address);
		return symbol ? format_text("%s", symbol->name)
			      : format_text("0x%016" PRIx64, address);
	}
	const struct piece *piece = piece_of(self, scope);
	if (piece && piece->name)
		return attribute_symbol_name(piece->name, self->options->demangle);
	return format_text("0x%016" PRIx64, address);
}

static uint32_t add_function(struct attributor *self, const struct scope *scope, bool is_stub,
			     bool nested)
{
	CLEANUP(free_memory)
	char *name = is_stub ? format_text("0x%016" PRIx64 " [PLT]", scope->address)
			     : name_of(self, scope);
	CLEANUP(free_memory) char *leveled = nested ? format_text("%s'2", name) : NULL;
	struct function function = {
		.object = scope->object
				  ? profile_name(self->profile,
						 image_path(self->options->images[scope->object]))
				  : 0,
		.file = locate_fully(self, scope->object, scope->address).file,
		.name = profile_name(self->profile, leveled ?: name),
	};
	return profile_function(self->profile, function);
}

static const struct payer *payer_of(struct attributor *self, uint32_t context)
{
	struct payer *payer = &self->payers[context];
	if (payer->is_known)
		return payer;
	struct scope scope = self->session->scopes[context_scope(context)];
	const struct piece *piece = piece_of(self, &scope);
	payer->is_known = true;
	payer->at_site = scope.kind == SCOPE_SKIPPED;
	payer->is_stub = !payer->at_site && piece && piece->kind == PIECE_STUB;
	if (payer->is_stub)
		scope.object = 0;
	payer->function = payer->at_site ? payer_of(self, scope.payer)->function
					 : add_function(self, &scope, payer->is_stub,
							context_is_nested(context));
	payer->location = locate(self, scope.object, scope.address);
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
	    self->session->scopes[arc->callee].kind == SCOPE_SKIPPED)
		return;
	const struct payer *caller = payer_of(self, arc->caller);
	const struct payer *callee = payer_of(self, context_of(arc->callee, nested));
	struct location site = locate_for(self, caller, arc->site_object, arc->site);
	ARRAY_ADD(self->profile->calls, { { caller->function, site, MAX(counter->sum, 0) },
					  callee->function,
					  callee->location,
					  MAX(counter->count, 0) });
}

void attribute_tally(const struct session *session, const struct tally *tally,
		     const struct attribution *attribution, struct profile *profile)
{
	CLEANUP(free_memory)
	struct payer *payers = allocate(2ul * session->count.scopes, sizeof(*payers));
	struct attributor self = { session, attribution, profile, payers };
	for (uint32_t i = 1; i < session->count.fragments; i++)
		add_fragment(&self, tally, &session->fragments[i]);
	for (uint32_t i = 2; i < 2 * session->count.arcs; i++)
		add_call(&self, &session->arcs[i / 2], i % 2, &tally->arcs[i]);
	perf_map_free(&self.perf_map);
	names_free(&self.inlined_symbols);
	free(self.inlined_names.items);
	profile_normalize(profile);
}
