// Skipped code that many call sites share.
//
// Skipped code is normally translated again for each site that pays for it. In a large program, new
// sites share one translation instead. A site's share is then the cost of its calls into that code,
// less the cost of the callbacks that the code made for it (engine/callbacks.h).
#pragma once

#include "channel/tables.h"

static inline bool context_is_shared(const struct scope *scopes, uint32_t context)
{
	return scopes[context_scope(context)].kind == SCOPE_SHARED;
}

static inline bool arc_enters_shared_code(const struct scope *scopes, const struct arc *arc)
{
	return scopes[arc->callee].kind == SCOPE_SHARED && !context_is_shared(scopes, arc->caller);
}

// An arc from such a context is a callback. Its `site` is no address, but the hidden scope of the
// call site that entered the shared code.
static inline bool context_selects_payer(const struct scope *scopes, uint32_t context)
{
	const struct scope *scope = &scopes[context_scope(context)];
	return scope->kind == SCOPE_SELECTOR && context_is_shared(scopes, scope->payer);
}
