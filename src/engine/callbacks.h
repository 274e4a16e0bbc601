// Calls from shared skipped code back to visible code.
//
// Shared code runs for many call sites, so only the shadow stack says which of them is the caller
// of a callback. The call therefore enters a selector. That looks down the stack for the frame
// through which the thread entered the shared code, and makes a tail call whose arc names that
// frame's site.
#pragma once

#include "channel/shared_code.h"
#include "engine/thread.h"

struct builder;

// The selector's code. It looks up the number of the entering frame's arc.
void callbacks_emit_selection(const struct builder *builder);

// The selector has found no tail call for that arc. The lock is held.
void callbacks_link(struct thread *thread, uint32_t exit);

// The stopped thread's frames have been given their recursion levels, which the hidden scopes above
// them must name.
void callbacks_renew_payers(struct thread *thread);
