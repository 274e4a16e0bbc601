#include "count/inlinings.h"

#include "count/scope_name.h"

// Where the answer for this address is kept; it is 0 at first.
static uint32_t slot_of(struct inlinings *self, const void *address)
{
	uint32_t slot = names_add_bytes(&self->known, &address, sizeof(address));
	ARRAY_EXTEND(self->numbers, slot + 1, 0);
	return slot;
}

// Demangling is slow, and one function is inlined in many places.
static uint32_t name_of(struct inlinings *self, const char *symbol)
{
	uint32_t slot = slot_of(self, symbol);
	if (!self->numbers.items[slot]) {
		CLEANUP(free_memory) char *name = name_of_symbol(symbol, self->demangles);
		self->numbers.items[slot] = profile_name(self->profile, name);
	}
	return self->numbers.items[slot];
}

uint32_t inlinings_find(struct inlinings *self, const struct source_call *call)
{
	if (!call)
		return 0;
	uint32_t slot = slot_of(self, call);
	if (!self->numbers.items[slot]) {
		struct inlining inlining = { inlinings_find(self, call->outer) };
		inlining.name = name_of(self, call->symbol);
		inlining.file = profile_name(self->profile, call->file ?: "");
		inlining.call_file = profile_name(self->profile, call->call_file ?: "");
		inlining.call_line = call->call_line;
		self->numbers.items[slot] = profile_inlining(self->profile, inlining);
	}
	return self->numbers.items[slot];
}

void inlinings_free(struct inlinings *self)
{
	names_free(&self->known);
	free(self->numbers.items);
}
