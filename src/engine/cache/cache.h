// The code cache, and what the engine alone knows about the code in it. The engine's lock guards
// it.
#pragma once

#include "channel/tables.h"
#include "engine/layout.h"
#include "engine/x86/emit.h"

#include <stddef.h>

// The position has no translation to resume at.
#define NO_HOST_OFFSET UINT16_MAX

#define UNKNOWN_DEPTH INT16_MIN

// In an inlined call: how many bytes under its return address two registers point.
struct stack_depth {
	int16_t pointer;
	int16_t frame; // Of the frame pointer; or UNKNOWN_DEPTH.
};

// Which of the translations of one address is meant, and what is known when it is entered.
struct version {
	uint32_t context;
	uint32_t inlined; // As in struct fragment.
	struct stack_depth depth;
	uint16_t weight; // A guess of how often it runs: see promotion.h.
	bool is_hot;	 // It is of the second tier.
	bool stack_loaded;
};

// What only a hot fragment has.
struct hot_notes {
	uint64_t known_target;	     // As in struct translate_request.
	uint32_t next_site;	     // Among the fragments that make one inlined call.
	struct stack_depth depths[]; // For each position.
};

#define PROLOGUE_SIZE_BITS 11

// A fragment's translation; it has the fragment's index.
struct translation {
	uint8_t *code;
	uint32_t next_on_page;
	// Lists of what leads here, and of the calls that return here.
	uint32_t first_exit, first_thunk, first_arc;
	uint32_t hot_notes; // A note; 0 if the fragment is cold.
	uint16_t size;	    // Of the program's code, in bytes.
	// The prologue ends at `code`. Only a function's entry has one.
	uint16_t prologue_size : PROLOGUE_SIZE_BITS;
	bool is_head : 1;     // No derived edge leads here, so anything else may, uncounted.
	bool follows : 1;     // The fragment before it runs on into it, with no jump to unlink.
	bool flags_dead : 1;  // On entry.
	bool keeps_frame : 1; // Its call was to be inlined, and cannot be.
	bool dead : 1;
};

enum exit_kind {
	EXIT_CONTINUE,	     // To the instruction at the position.
	EXIT_JUMP,	     // The branch at the position is taken.
	EXIT_LOOP,	     // The same, and it has counted rcx down.
	EXIT_FALL_THROUGH,   // The branch at the position is not taken.
	EXIT_INLINED_CALL,   // It has pushed its return address.
	EXIT_INLINED_RETURN, // It has popped its return address.
	// These three lead to a translation of their own for the call at the position.
	EXIT_PROMOTED,	   // The site has become hot.
	EXIT_WRONG_TARGET, // It goes somewhere else than it usually does.
	EXIT_WRONG_LEVEL,  // The callee is not at the recursion level that it was inlined for.
	EXIT_DISPATCH,	   // The same for each target, through the lookup table.
	EXIT_EXPAND,	   // What comes next cannot be done in an inlined call.
	EXIT_CALL,
	EXIT_CHAINED_CALL, // An indirect call that compares its few targets in turn.
	EXIT_HASHED_CALL,  // An indirect call through the lookup table.
	EXIT_HASHED_JUMP,
	EXIT_RETPOLINE, // The same, by the return of an inlined call. It has popped its target.
	EXIT_SWITCH,	// An indirect jump after the stack pointer was loaded.
	EXIT_RETURN,
	EXIT_OTHER_LEVEL, // A prologue found its function at the other recursion level.
	EXIT_SELECT,
	EXIT_RARE_EVENT, // The probes count an event for the instruction before.
	EXIT_PERIOD,	 // The thread has run its share of basic blocks.
	EXIT_POLL,	 // The serial scheduler may want another thread to run.
	EXIT_SYSCALL,
	EXIT_INT80, // A 32-bit system call.
	EXIT_EMULATE,
	EXIT_FETCH_FAULT,
	EXIT_STALE, // The program's code is no longer what was translated.
};

// A place where translated code may enter the engine.
struct exit {
	uint64_t target; // For a return: the bytes of arguments that it pops.
	uint32_t patch;	 // The displacement to change for a link, as an offset into the cache.
	uint32_t fragment;
	uint32_t next; // Among those linked to one fragment.
	union {
		uint32_t arc;	  // EXIT_CALL.
		uint32_t counter; // See exit_counts_first().
	};
	union {
		uint32_t linked; // A direct exit: the fragment that it was last linked to.
		uint32_t lookup; // A hashed one: the offset of its entries in the lookup table.
	};
	uint32_t version; // A note, for the target; 0 if that has the version of the position.
	uint16_t position;
	uint8_t kind;
	uint8_t length; // Of the instruction.
	union {
		uint8_t targets;    // Of an indirect call; this wraps round.
		uint8_t unwindings; // The thunks of an EXIT_SWITCH.
	};
	uint8_t shortcuts; // How many it has taken; this wraps round.
	bool is_conditional : 1, is_tail_call : 1, shares_lookup : 1, needs_own_lookup : 1;
};

// Such an exit counts its edge before it knows whether it needs the engine.
static inline bool exit_counts_first(const struct exit *exit)
{
	return exit->kind >= EXIT_HASHED_JUMP && exit->kind <= EXIT_RETURN;
}

// What translated code knows of an arc. Its first half is the first half of a new frame.
struct call_record {
	uint64_t return_address;
	uint64_t arc_offset;
	const void *landing;
	uint32_t idle_offset; // Of the callee's flag in the slot.
	// Of the counter for calls that do not return; 0 until there has been one.
	int32_t departures_offset;
};

extern struct translation *translations;
extern struct exit *exits;
extern uint32_t cache_epoch; // How often the cache was emptied.

void cache_start(void);
bool cache_is_nearly_full(void);
// Counts a step of translating or linking, and returns whether the cache must be emptied first.
bool cache_begin_step(void);
void cache_empty(void);

// The live fragment for the address, or 0.
uint32_t cache_find(uint64_t address, const struct version *version);
// Whether the fragment assumes no more about the stack than the version knows.
bool cache_can_join(uint32_t fragment, const struct version *version);
// Hides the miss of the processor's cache that a later cache_add() would have.
void cache_expect(uint64_t address, const struct version *version);
// The version is NULL for a fragment that nothing is to find.
void cache_add(uint32_t fragment, const struct version *version);

struct version cache_version_at(uint32_t fragment, uint32_t position);
struct version cache_version_after(const struct exit *exit);

// Notes are memory that lasts until the cache is emptied. No note is 0.
uint32_t cache_new_note(const void *contents, size_t size); // The contents may be NULL.
void *cache_note(uint32_t note);
struct hot_notes *cache_hot_notes(uint32_t fragment);

// Finds the position whose translation holds the address. Needs no lock.
bool cache_position_of(uint64_t host, uint32_t *fragment, uint32_t *position);
struct position *cache_position(uint32_t fragment, uint32_t position);
uint64_t cache_address_of(uint32_t fragment, uint32_t position);

uint32_t cache_new_exit(struct exit exit);
const uint8_t *cache_exit_stub(uint32_t exit);	 // Enters the engine for the exit.
struct aside cache_begin_cold_code(size_t size); // Room among the stubs.
uint8_t *cache_patch_point(uint32_t exit);
void cache_set_patch_point(uint32_t exit, const uint8_t *place);
bool cache_is_linked(uint32_t exit);
void cache_link(uint32_t exit, const void *code, uint32_t fragment);

uint32_t cache_new_lookup(void);
uint32_t cache_shared_lookup(const struct version *version);
const void **cache_lookup_entry(uint32_t lookup, uint64_t target);

// Constants for rip-relative operands: {value, 0}, {0, 16}, and the address of a trampoline.
#define LARGEST_CONSTANT 1023
uint64_t cache_constant(int value);
uint64_t cache_nested_constant(void);
uint64_t cache_trampoline_pointer(const char *routine);

// call_records.c: arcs.

uint32_t cache_new_arc(struct arc arc);
uint32_t cache_new_call_arc(uint32_t exit, uint32_t callee); // One that returns past the exit.
void cache_set_callee(uint32_t arc, uint32_t scope);

static inline struct call_record *cache_call_record(uint32_t arc)
{
	return (struct call_record *)CALL_RECORDS + arc;
}

// Where the calls of an arc that has been linked go.
void cache_set_call_target(uint32_t arc, uint64_t address);
uint64_t cache_call_target(uint32_t arc);
void cache_set_landing(uint32_t arc, const void *landing, uint32_t fragment);
uint32_t cache_next_arc(uint32_t arc); // After a translation's `first_arc`.

// invalidation.c: taking code out of use.

// Unlinks the fragment. A thread that is in it runs on to its next exit.
void cache_kill(uint32_t fragment);
void cache_invalidate(uint64_t start, uint64_t end);
void cache_invalidate_unmapped(uint64_t start, uint64_t end); // Pages where no thread has been.

// Killing the fragment makes the thunk match nothing.
void cache_attach_thunk(const uint8_t *thunk, uint32_t fragment);
