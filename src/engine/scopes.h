// Decides, from the collector's plans, which function an address is in and which jumps are calls.
#pragma once

#include "channel/tables.h"

// What is known about an address.
struct code_address {
	uint64_t address;
	uint64_t function; // The entry of the function that holds it; 0 if unknown.
	uint64_t end;	   // Of its range; 0 if unknown.
	uint32_t object;
	uint32_t flags; // Of its range.
	uint16_t rule;
	bool is_entry;
};

struct code_address code_address_of(uint64_t address);

// False only where the plans say for certain that these are two functions.
bool may_share_function(const struct code_address *a, const struct code_address *b);

// The scope of a call from the site, in the context, to the target.
uint32_t scope_for_call(uint32_t context, uint64_t site, const struct code_address *target);

// A hidden scope whose costs and calls go to the site.
uint32_t scope_for_site(uint32_t context, uint64_t site);

// A hidden scope names its caller. Returns the one for the same call, made in this context.
uint32_t scope_for_new_caller(uint32_t scope, uint32_t context);

// The scope of a function that the context calls, with these argument values and this level.
uint32_t scope_for_variant(uint32_t context, uint32_t function, uint32_t values, unsigned level);

// The context's own scope, or if that is hidden, the visible one that it works for.
uint32_t scope_that_pays(uint32_t context);

// Whether calls to the scope are told apart as outermost and nested. While instrumentation is off
// they mostly are not, which makes them cheaper.
bool scope_has_levels(uint32_t scope);

// The scope for the root of a call stack, which is the function's own, unsplit.
uint32_t scope_for_root(const struct code_address *code);

// Whether a jump is a tail call.
bool jump_is_call(uint32_t context, const struct code_address *site,
		  const struct code_address *target);

// The same for an indirect jump, which is also a call if it goes far within generated code. That is
// how Java's interpreter enters a compiled method.
bool indirect_jump_is_call(uint32_t context, const struct code_address *site,
			   const struct code_address *target);

// The perf map has grown to this size, by a line that names the range: what runs there is new.
// Ranges whose names have one hash are one function, and so make a recursion.
void scopes_note_generated(uint64_t start, uint64_t size, uint64_t name, uint64_t perf_map_size);
