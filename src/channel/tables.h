// The tables that describe translated code. The engine appends to them and the collector reads
// them.
//
// Row 0 of every table is unused, so that the index 0 means "none". A row is complete before its
// table's count includes it. Objects, ranges and scopes last as long as the process; the other
// tables start again when the code cache is flushed.
#pragma once

#include "channel/events.h"

#include <stdbool.h>
#include <stdint.h>

// One ELF file at one load address.
struct code_object {
	uint64_t bias; // Run-time address minus link-time address.
	uint32_t first_range;
	uint32_t range_count;
	uint32_t flags;	      // Of enum range_flag: those that hold for all of its code.
	uint64_t fingerprint; // Differs if the file or its plan does; 0 if nothing tells.
	// At link time: where it ends, and the data that becomes read-only after relocation.
	uint64_t end, relro_start, relro_end;
};

enum range_flag {
	RANGE_PLT = 1,		  // A PLT section that is folded into its targets.
	RANGE_SKIPPED = 2,	  // The user asked to charge this function to its caller.
	RANGE_KEPT = 8,		  // An option names it, so it stays visible in a skipped object.
	RANGE_UNTRACED = 16,	  // A trace does not record it.
	RANGE_MAKES_CONTEXT = 32, // Its first argument is a ucontext_t with a fiber's stack.
	RANGE_COLD = 4, // The rarely run part of another function: jumps to it are not calls.
};

// A function's extent, at link-time addresses. An object's ranges are sorted and do not overlap.
struct plan_range {
	uint64_t start;
	uint64_t function; // The entry of the function that the range belongs to.
	uint32_t size;
	uint16_t flags;
	uint16_t rule;
};

enum scope_kind {
	SCOPE_FUNCTION,
	SCOPE_RESOLVER, // A function that a PLT stub enters to bind its symbol.
	SCOPE_SKIPPED,	// Stubs and skipped functions, as entered from one call site.
	SCOPE_SELECTOR, // No code of the program's: it chooses the scope of one site's callee.
	SCOPE_SHARED,	// Skipped functions, for any number of call sites: see shared_code.h.
};

// Who pays for an instruction. Code is translated once for each context that runs it, and a
// context is a scope and a recursion level.
struct scope {
	uint64_t address; // The function's entry, or the call site that pays for skipped code.
	uint32_t object;  // Holds the address; 0 for generated code.
	uint32_t kind;
	uint32_t payer; // For a hidden scope: the context of the call site.

	// A function has several scopes if the user splits it.
	uint32_t function; // The one that is not split, whose idle flag they all use.
	uint32_t caller;   // The scope of its caller, which has one caller fewer; or 0.
	uint32_t values;   // Its last argument value; or 0.
	uint16_t level;	   // From 1; 0 if the context's two levels are enough.
	uint16_t rule;

	uint32_t perf_map_size; // Of generated code: how long the perf map was at its first call.
};

// Its costs and its calls are those of its payer.
static inline bool scope_is_hidden(const struct scope *scope)
{
	return scope->kind == SCOPE_SKIPPED || scope->kind == SCOPE_SELECTOR ||
	       scope->kind == SCOPE_SHARED;
}

static inline uint32_t context_of(uint32_t scope, bool nested)
{
	return scope * 2 + nested;
}

static inline uint32_t context_scope(uint32_t context)
{
	return context / 2;
}

static inline bool context_is_nested(uint32_t context)
{
	return context % 2;
}

// A run of instructions with one entry and any number of exits.
struct fragment {
	uint64_t address;
	uint32_t context;
	uint32_t inlined; // The arc of the inlined call that it runs in; 0 if its function has a
			  // frame.
	uint32_t object;
	uint32_t first_position;
	uint16_t length;  // Instructions. One more position follows them, for the end.
	uint16_t pending; // Instructions that the running total lacks on entry.
};

enum position_flag {
	POSITION_PLT_COST = 3,	    // A mask: the instructions of a PLT stub folded into this one.
	POSITION_FLAGS_DEAD = 4,    // A counter may have changed flags that are about to be set.
	POSITION_TOTAL_PARKED = 8,  // The running total is in the slot, not in its register.
	POSITION_STACK_LOADED = 16, // The stack pointer was replaced since the last known frame.
	POSITION_REPEATS = 32,	    // A string instruction with a rep prefix.
	POSITION_SHORT_COUNT = 64,  // Its count has 32 bits.
	POSITION_GATHERS = 128,	    // It can change vector registers and then fault.
};

#define POSITION_OFFSET_BITS 11

// The point before one instruction of a fragment.
struct position {
	uint16_t offset : POSITION_OFFSET_BITS; // Of the instruction, from the fragment's address.
	uint16_t ends_block : 1;		// It is a jump, a call or a return.
	uint16_t is_conditional : 1;
	// It ends a fragment whose tail call has come back, and so has ended the inlined call too.
	uint16_t has_returned : 1;
	uint16_t flags_parked : 1; // The program's flags are in the slot.
	uint16_t parks_clock : 1;  // So is the simulated caches' clock, while the instruction runs.
	uint16_t host_offset;	   // Of its translation, from the fragment's.
	uint8_t flags;
	// Four bits for each of the two spill cells: the register that is in it, plus one, while
	// the instruction runs. With POSITION_REPEATS: how far in the string instruction stands.
	// At a fragment's end: which probes of rare events its last instruction sets off.
	uint8_t detail;
};

static inline unsigned position_cost(const struct position *position)
{
	return 1 + (position->flags & POSITION_PLT_COST);
}

enum edge_kind {
	EDGE_COUNTED, // Its counter says how often it was taken.
	EDGE_DERIVED, // It has no counter: its count is its target's entries less the counted ones.
	// The rest are no edges of the flow, but other things that have a counter and a place.
	EDGE_REPEATS,	 // The iterations of the string instruction at the position.
	EDGE_JUMP,	 // A jump at the position; `target` is how far it goes.
	EDGE_BRANCH,	 // The same, if it is conditional.
	EDGE_FAR,	 // The next row is a jump that goes `target` times 4 GiB further.
	EDGE_EVENT,	 // `target` is an enum event, of the instruction at the position.
	EDGE_ARC_EVENT,	 // The same, within the calls whose arc counter is `source`.
	EDGE_EVENT_PAIR, // As EDGE_EVENT, for the counter's sum; its count is the next event.
};

// One way out of a fragment. A call that returns is none, since the fragment goes on.
struct edge {
	uint32_t source;
	uint32_t target; // 0 if the target's count does not depend on the edge.
	uint32_t counter;
	uint16_t position; // How many of the source's instructions have run.
	uint16_t kind;
};

// Calls from one site to one scope. Its counters have the arc's own index. Those of an inlined call
// stay zero, and the collector derives them from its fragments.
struct arc {
	uint64_t site;
	uint64_t return_address; // 0 for a tail call and for a root.
	uint32_t caller;	 // A context; 0 for the root of a call stack.
	uint32_t callee;	 // A scope.
	uint32_t site_object;
	uint32_t inlined_in; // The inlined call that makes this one, which is an earlier arc; or 0.
	uint32_t fragment;   // Where a return goes on; 0 if it must be looked up.
	uint16_t position;
	uint16_t pending; // Instructions that the running total lacks during the call.
	bool switches_stack;
};
