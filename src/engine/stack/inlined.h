// Inlined calls: those that are translated as a part of their caller, and have no frame.
//
// A fragment says which inlined calls are open while it runs, and an arc which are open under its
// frame. Their functions are marked busy only for the length of a call that has a frame. When the
// engine takes a thread out of its fragment it *expands* them all into frames, so the rest of the
// engine never meets one. The lock is held, unless a comment says otherwise.
#pragma once

#include "engine/cache/cache.h"
#include "engine/thread.h"

// It has the index of its arc.
struct inlined_call {
	uint64_t entry;
	uint64_t return_address; // For a tail call: that of the call under it.
	struct version caller;	 // Before the call.
	uint32_t context;
	uint32_t first_site; // The fragments that make the call.
	uint16_t expansions; // See promotion.c.
	bool is_tail_call, is_retired;
};

void inlined_start(void);
void inlined_forget(void); // With the arcs.

struct inlined_call *inlined_call(uint32_t arc); // Needs no lock.

// The context that a call is likely to enter. It is certain if the caller's version decides it.
uint32_t inlined_callee_context(const struct version *caller, uint32_t callee, bool *is_certain);

// Finds or makes the call that the last instruction of the fragment is to make. Returns its arc.
uint32_t inlined_intern(uint32_t fragment, uint64_t site, struct inlined_call wanted);

// Kills the fragments that make the call. A thread that is in it goes on.
void inlined_retire(uint32_t arc);

// The version that the inlined call returns to.
struct version inlined_continuation(uint32_t arc);

// Whether a call with a frame must mark the inlined call's function as busy meanwhile.
bool inlined_needs_mark(uint32_t arc);
// Clears the marks of the call and of those around it. Needs no lock while the thread runs.
void inlined_clear_marks(const struct thread *thread, uint32_t arc);

// The thread has left this position, or was in no fragment if that is 0.
void inlined_expand(struct thread *thread, uint32_t fragment, uint32_t position);
