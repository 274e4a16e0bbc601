// Decides what the second tier translates and inlines. The lock is held.
//
// A call site is *promoted* when its arc has counted enough returns: it is patched to jump to a hot
// translation of itself, with the callee inlined. Hot code links only to hot code, so the thread
// stays there until its function returns.
//
// A version's *weight* guesses how often it runs while the promoted site runs FULL_WEIGHT times.
// Heavy calls are inlined at once, and light ones when their own count is high enough.
#pragma once

#include "channel/slot.h"
#include "engine/cache/cache.h"
#include "engine/scopes.h"

#define FULL_WEIGHT 4096
#define MANY_TARGETS UINT64_MAX

void promotion_forget(void); // With the code.

// A return has found a counter of the arc at a round number, or may have.
void promotion_note_return(const struct slot *slot, uint32_t arc);

// The exit's call has one more target. With very many, a site is hot long before any of its arcs.
// Returns whether it is promoted, and so needs no link.
bool promotion_by_targets(const struct slot *slot, uint32_t exit, uint32_t callee,
			  const struct code_address *target);

void promotion_note_growth(size_t bytes); // Of hot code.

// For --hot-calls=1. Returns whether the exit's call site is promoted, and so needs no link.
bool promotion_at_once(uint32_t exit, uint32_t callee, const struct code_address *target);

bool promotion_wants_inlining(const struct version *caller);
uint16_t promotion_weight_inside(const struct version *caller);
bool promotion_allows_inlining(const struct version *caller, uint64_t site, uint32_t callee,
			       const struct code_address *target);

// The fragment's inlined call must be expanded for the thread to go on.
void promotion_note_failure(uint32_t fragment);
// The inlined call, and those around it, have stood in the way of a shortcut.
void promotion_note_obstacle(uint32_t arc);

// The one function that an indirect branch has called, MANY_TARGETS, or 0 if it has called none.
uint64_t promotion_target_of(uint64_t site);
void promotion_note_target(uint64_t site, uint64_t target);

// How often in FULL_WEIGHT times the conditional branch is taken; -1 if nothing says.
int promotion_chance_taken(uint64_t branch, uint64_t target, uint64_t next);
