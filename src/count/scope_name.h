// Spells the name of a scope: its function, argument values, recursion level and callers.
#pragma once

#include "channel/session.h"
#include "launch/process.h"
#include "symbols/image.h"
#include "symbols/perf_map.h"

struct namer {
	const struct session *session;
	struct image *const *images; // For each of the session's objects.
	const struct process *process;
	bool demangle;

	bool has_perf_map;
	struct perf_map perf_map;
};

void namer_free(struct namer *namer);

// These return new text.
char *namer_function(struct namer *namer, const struct scope *scope);
char *namer_context(struct namer *namer, uint32_t context);

// A PLT stub that is not skipped. As in Callgrind, it is in no object.
bool namer_is_stub(const struct namer *namer, const struct scope *scope);

// The name that a profile gives to the function with this symbol.
char *name_of_symbol(const char *symbol, bool demangled);
char *name_of_function(const struct piece *entry, bool demangled); // Also one with no symbol.
