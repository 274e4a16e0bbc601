// Reads a session's counters into profiles. The threads are stopped, or their process is dead.
//
// With separate threads each slot has a profile; otherwise there is one, for ALL_SLOTS. A function
// that fails logs why, and spoils the account.
#pragma once

#include "count/account.h"
#include "count/scope_name.h"

// When the counters are read.
enum counts_moment {
	COUNTS_AT_FLUSH,
	COUNTS_AT_DUMP,
	COUNTS_AT_END, // Of the program, by an exit or an exec.
	COUNTS_AFTER_KILL,
};

// Steps a cursor, from 0, through the slots that have a profile each, or gives ALL_SLOTS once.
bool counts_next_slot(const struct account *account, uint32_t *cursor, uint32_t *slot);

// Returns a new profile of all that the slot has counted since it was last zeroed; or NULL.
struct profile *counts_profile(struct account *account, uint32_t slot, enum counts_moment moment);

// Keeps the counts, which the engine is about to clear with its code cache.
void counts_absorb(struct account *account);

// The slot's counts are written, kept or unwanted, so they must not be read before they are
// cleared.
void counts_note_taken(struct account *account, uint32_t slot);

// Drops what was kept for the slot, which the engine is about to zero.
void counts_forget(struct account *account, uint32_t slot);

bool counts_give_to_sink(struct account *account, bool killed, int sign);

// The instructions of all threads, which takes no time.
uint64_t counts_total(struct account *account);

// For the names of the session's scopes.
struct namer counts_namer(const struct account *account);
