#include "engine/callbacks.h"

#include "engine/cache/cache.h"
#include "engine/cache/link.h"
#include "engine/collector.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"

// A coroutine can outlive the frame that entered the shared code. Nobody then pays for that code.
static uint32_t payer_for(const struct arc *entering)
{
	return entering->caller ? scope_for_site(entering->caller, entering->site)
				: scope_for_site(context_of(entering->callee, false), 0);
}

void callbacks_link(struct thread *thread, uint32_t exit)
{
	const struct fragment *fragment = &session->fragments[exits[exit].fragment];
	struct code_address target = code_address_of(fragment->address);
	INVARIANT(thread->slot->target < session->count.arcs);
	uint32_t payer = payer_for(&session->arcs[thread->slot->target]);
	struct arc arc = {
		.site = payer,
		.caller = fragment->context,
		.callee = scope_for_call(context_of(payer, false), session->scopes[payer].address,
					 &target),
	};
	link_selection(thread, exit, frames_loose_arc(arc));
}

void callbacks_renew_payers(struct thread *thread)
{
	struct frame *frames = slot_frames(thread->slot);
	size_t depth = slot_depth(thread->slot);
	const struct arc *entering = NULL;
	frames_close_from(thread, 0);
	for (struct frame *frame = frames; frame < frames + depth; frame++) {
		struct arc arc = *frame_row(frame);
		if (!arc.caller)
			continue;
		uint32_t payer = arc.caller = frame_context(frame - 1);
		if (entering && context_selects_payer(session->scopes, arc.caller)) {
			arc.site = payer_for(entering);
			payer = context_of(arc.site, false);
		}
		arc.callee = scope_for_new_caller(arc.callee, payer);
		frame->arc = cache_call_record(frames_loose_arc(arc))->arc_offset +
			     frame->arc % sizeof(struct call_record);
		if (arc_enters_shared_code(session->scopes, &arc))
			entering = frame_row(frame);
	}
	frames_reopen(thread, frames, depth);
}
