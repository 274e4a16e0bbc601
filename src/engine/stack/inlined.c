#include "engine/stack/inlined.h"

#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "runtime/map.h"
#include "runtime/memory.h"

#define RETURN_ADDRESS_SIZE sizeof(uint64_t)

// As far as a callee may have moved the stack pointer by dropping its arguments.
#define MOST_BYTES_SEARCHED 1024

static struct inlined_call *calls;
static struct map by_site;
static bool has_any;

void inlined_start(void)
{
	calls = pages_map(MAX_ARCS * sizeof(*calls));
}

void inlined_forget(void)
{
	map_clear(&by_site);
	has_any = false;
}

SAVED_STATE
{
	SAVED_VALUE(has_any);
	SAVED_ROWS(calls, has_any ? session->count.arcs : 0);
	saved_map(&by_site);
}

struct inlined_call *inlined_call(uint32_t arc)
{
	return &calls[arc];
}

uint32_t inlined_callee_context(const struct version *caller, uint32_t callee, bool *is_certain)
{
	*is_certain = true;
	if (!scope_has_levels(callee))
		return context_of(callee, false);
	for (const struct version *open = caller;; open = &calls[open->inlined].caller) {
		// A resumed coroutine may be in a function whose outermost activation is elsewhere.
		bool is_busy = open == caller || open->inlined || !context_is_nested(open->context);
		if (is_busy && session->scopes[context_scope(open->context)].function ==
				       session->scopes[callee].function)
			return context_of(callee, true);
		if (!open->inlined)
			break;
	}
	*is_certain = false;
	return frames_context_for(thread_current(), callee);
}

static bool is_same(uint32_t arc, uint64_t site, const struct inlined_call *wanted)
{
	const struct inlined_call *call = &calls[arc];
	const struct version *caller = &call->caller;
	return arc && !call->is_retired && session->arcs[arc].site == site &&
	       call->entry == wanted->entry && call->context == wanted->context &&
	       call->return_address == wanted->return_address &&
	       call->is_tail_call == wanted->is_tail_call &&
	       caller->context == wanted->caller.context &&
	       caller->inlined == wanted->caller.inlined &&
	       caller->depth.pointer == wanted->caller.depth.pointer &&
	       caller->depth.frame == wanted->caller.depth.frame;
}

uint32_t inlined_intern(uint32_t fragment, uint64_t site, struct inlined_call wanted)
{
	uint64_t key = site ^ (uint64_t)wanted.context << 40;
	uint32_t caller = wanted.caller.inlined ? ~wanted.caller.inlined : wanted.caller.context;
	uint32_t arc = map_get(&by_site, key, caller);
	if (!is_same(arc, site, &wanted)) {
		arc = cache_new_arc((struct arc){
			.site = site,
			.return_address = wanted.is_tail_call ? 0 : wanted.return_address,
			.caller = wanted.caller.context,
			.callee = context_scope(wanted.context),
			.site_object = session->fragments[fragment].object,
			.inlined_in = wanted.caller.inlined,
		});
		calls[arc] = wanted;
		map_put(&by_site, key, caller, arc);
		has_any = true;
	}
	cache_hot_notes(fragment)->next_site = calls[arc].first_site;
	calls[arc].first_site = fragment;
	return arc;
}

void inlined_retire(uint32_t arc)
{
	calls[arc].is_retired = true;
	for (uint32_t *site = &calls[arc].first_site; *site;
	     *site = cache_hot_notes(*site)->next_site)
		cache_kill(*site);
}

struct version inlined_continuation(uint32_t arc)
{
	while (calls[arc].is_tail_call)
		arc = calls[arc].caller.inlined;
	return calls[arc].caller;
}

bool inlined_needs_mark(uint32_t arc)
{
	uint32_t context = calls[arc].context;
	return !context_is_nested(context) && scope_has_levels(context_scope(context));
}

void inlined_clear_marks(const struct thread *thread, uint32_t arc)
{
	for (; arc; arc = calls[arc].caller.inlined)
		if (inlined_needs_mark(arc))
			frames_mark_idle(thread, context_scope(calls[arc].context));
}

static size_t count_open(uint32_t arc)
{
	size_t count = 0;
	for (; arc; arc = calls[arc].caller.inlined)
		count++;
	return count;
}

// A callee that drops its arguments leaves the stack less deep than the translator has assumed.
static uint64_t find_return_address(uint64_t address, uint64_t stack, int depth)
{
	for (int at = depth; at >= 0 && depth - at <= MOST_BYTES_SEARCHED;
	     at -= RETURN_ADDRESS_SIZE) {
		uint64_t found = 0;
		if (guest_read(&found, stack + at, sizeof(found)) || found == address)
			return stack + (found == address ? at : depth);
	}
	return stack + depth;
}

// Writes the frames of the version's inlined calls before `end`, and returns the first.
static struct frame *make_frames(struct version version, uint64_t stack, struct frame *end)
{
	for (; version.inlined; version = calls[version.inlined].caller) {
		const struct inlined_call *call = &calls[version.inlined];
		stack = find_return_address(call->return_address, stack, version.depth.pointer);
		*--end = frames_make(frames_loose_arc(session->arcs[version.inlined]),
				     context_is_nested(call->context), stack);
		stack += call->is_tail_call ? 0 : RETURN_ADDRESS_SIZE;
	}
	return end;
}

// The same for a frame and the inlined calls that lie under it.
static struct frame *expand_frame(struct frame frame, struct frame *end)
{
	struct arc arc = *frame_row(&frame);
	if (!arc.inlined_in) {
		*--end = frame;
		return end;
	}
	bool is_tail_call = cache_position(arc.fragment, arc.position)->has_returned;
	arc.return_address = is_tail_call ? 0 : arc.return_address;
	*--end = frames_make(frames_loose_arc(arc), context_is_nested(frame_context(&frame)),
			     frame.stack);
	return make_frames(cache_version_at(arc.fragment, arc.position - 1),
			   frame.stack + (is_tail_call ? 0 : RETURN_ADDRESS_SIZE), end);
}

// Finds the lowest frame that must change, or else the depth, and counts the calls that lack one.
static size_t find_unexpanded(const struct thread *thread, size_t *missing)
{
	struct frame *frames = slot_frames(thread->slot);
	size_t lowest = slot_depth(thread->slot);
	for (size_t i = lowest; i-- && !frames[i].is_checked;) {
		uint32_t inlined = frame_row(&frames[i])->inlined_in;
		frames[i].is_checked = true;
		*missing += count_open(inlined);
		lowest = inlined ? i : lowest;
	}
	return lowest;
}

static struct version version_left(struct thread *thread, uint32_t fragment, uint32_t position)
{
	struct version version = cache_version_at(fragment, position);
	inlined_clear_marks(thread, version.inlined);
	if (!cache_position(fragment, position)->has_returned)
		return version;
	thread->pc = calls[version.inlined].return_address;
	return inlined_continuation(version.inlined);
}

void inlined_expand(struct thread *thread, uint32_t fragment, uint32_t position)
{
	if (!has_any)
		return;
	struct version version =
		fragment ? version_left(thread, fragment, position) : (struct version){ 0 };
	size_t missing = count_open(version.inlined), lowest = find_unexpanded(thread, &missing);
	if (!missing)
		return;
	size_t depth = slot_depth(thread->slot), count = depth - lowest + missing;
	struct frame *expanded = block_allocate(count * sizeof(*expanded));
	struct frame *first = make_frames(version, cpu_stack(&thread->cpu), expanded + count);
	while (depth > lowest)
		first = expand_frame(slot_frames(thread->slot)[--depth], first);
	frames_close_from(thread, lowest);
	frames_reopen(thread, expanded, count);
	block_free(expanded, count * sizeof(*expanded));
}
