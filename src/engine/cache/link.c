#include "engine/cache/link.h"

#include "engine/cache/call_graph.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/probe.h"
#include "engine/stack/frames.h"
#include "engine/stack/transfer.h"
#include "engine/x86/builder.h"
#include "engine/x86/calls.h"
#include "engine/x86/exits.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/translate.h"

// An indirect call with more targets is translated again, to use the lookup table.
#define MOST_CHAINED_TARGETS 1

static uint32_t context_at(const struct exit *exit)
{
	return session->fragments[exit->fragment].context;
}

static struct code_address site_of(const struct exit *exit)
{
	return code_address_of(cache_address_of(exit->fragment, exit->position));
}

// The prologue for the recursion level that the thread would enter now, which is the likely one.
static uint32_t likely_entry(const struct thread *thread, uint64_t address, uint32_t scope)
{
	return translate_entry(address, frames_context_for(thread, scope));
}

static uint32_t new_tail_arc(const struct exit *exit, const struct code_address *site,
			     uint32_t callee)
{
	return cache_new_arc((struct arc){ .site = site->address,
					   .caller = context_at(exit),
					   .callee = callee,
					   .site_object = site->object });
}

static void link_tail_call(struct thread *thread, uint32_t index, const struct code_address *site,
			   const struct code_address *target)
{
	const struct exit *exit = &exits[index];
	uint32_t callee = scope_for_call(context_at(exit), site->address, target);
	uint32_t entry = likely_entry(thread, target->address, callee);
	const uint8_t *start = emit_cursor;
	if (exit->is_conditional)
		probe_emit_outcome(exit->fragment, exit->position, true);
	probe_emit_edge(exit->fragment, exit->position + 1, 0, false);
	calls_emit_load_record(new_tail_arc(exit, site, callee));
	calls_emit_tail_call(entry, false);
	cache_link(index, start, entry);
}

static void emit_jump_probe(const struct exit *exit, uint64_t target)
{
	int64_t distance = (int64_t)(target - cache_address_of(exit->fragment, exit->position));
	probe_emit_jump(exit->fragment, exit->position, distance, exit->is_conditional);
}

void link_direct_jump(struct thread *thread, uint32_t index)
{
	const struct exit *exit = &exits[index];
	uint32_t context = context_at(exit),
		 position = exit->position + (exit->kind != EXIT_CONTINUE);
	if (cache_is_linked(index))
		return; // Another thread was quicker.
	bool is_jump = exit->kind == EXIT_JUMP || exit->kind == EXIT_LOOP;
	if (is_jump) {
		struct code_address site = site_of(exit), target = code_address_of(exit->target);
		if (jump_is_call(context, &site, &target)) {
			link_tail_call(thread, index, &site, &target);
			return;
		}
	}

	bool stack_loaded =
		cache_position(exit->fragment, exit->position)->flags & POSITION_STACK_LOADED;
	uint32_t pending = session_pending_at(session, exit->fragment, position);
	uint32_t target = cache_find(exit->target, context, stack_loaded);
	bool is_derived = !target && pending <= MOST_PENDING;
	if (is_derived)
		target = translate((struct translate_request){ exit->target, context,
							       FRAGMENT_DERIVED, stack_loaded,
							       exit->fragment, position });
	else if (!target)
		target = translate_head(exit->target, context, stack_loaded);

	const uint8_t *start = emit_cursor;
	if (is_jump && exit->is_conditional)
		probe_emit_outcome(exit->fragment, exit->position, true);
	if (is_jump && session->settings.collect_jumps)
		emit_jump_probe(exit, exit->target);
	if (is_derived)
		probe_derive_edge(exit->fragment, position, target);
	else
		probe_emit_edge(exit->fragment, position, target, translations[target].flags_dead);
	if (emit_cursor == start)
		start = translations[target].code;
	else
		emit_jump(translations[target].code);
	cache_link(index, start, target);
}

void link_direct_call(struct thread *thread, uint32_t index)
{
	const struct exit *exit = &exits[index];
	const struct arc *arc = &session->arcs[exit->arc];
	if (cache_is_linked(index))
		return;
	struct code_address target = code_address_of(exit->target);
	uint32_t callee = scope_for_call(arc->caller, arc->site, &target);
	if (arc->callee && arc->callee != callee) {
		// Another function has taken the address, and needs an arc of its own.
		cache_kill(exit->fragment);
		return;
	}
	if (!arc->callee)
		cache_set_callee(exit->arc, callee);
	uint32_t entry = likely_entry(thread, exit->target, callee);
	bool is_known = call_graph_spares_test(index, session->fragments[entry].context);
	cache_link(index,
		   calls_prologue_entry(entry, is_known ? PROLOGUE_UNTESTED_CALL : PROLOGUE_CALL),
		   entry);
}

void link_other_level(uint32_t index)
{
	const struct exit *exit = &exits[index];
	if (cache_is_linked(index))
		return;
	uint32_t entry =
		translate_entry(session->fragments[exit->fragment].address, context_at(exit) ^ 1);
	cache_link(index, calls_prologue_entry(entry, PROLOGUE_FRAME), entry);
}

// Its key is what the thread has just looked up.
static const uint8_t *emit_call_thunk(const struct thread *thread, uint32_t arc, uint64_t target,
				      const void *next)
{
	const struct arc *row = &session->arcs[arc];
	uint32_t entry = likely_entry(thread, target, row->callee),
		 thunk = cache_new_thunk(thread->slot->target);
	cache_attach_thunk(thunk, entry);
	const uint8_t *start = exits_emit_thunk(thunk, next);
	calls_emit_load_record(arc);
	if (row->return_address)
		emit_jump(calls_prologue_entry(entry, PROLOGUE_SPILLED_CALL));
	else
		calls_emit_tail_call(entry, true);
	return start;
}

static void publish(const void **entry, const void *thunk)
{
	__atomic_store_n(entry, thunk, __ATOMIC_RELEASE);
}

void link_indirect_call(struct thread *thread, uint32_t index, uint64_t address)
{
	struct exit *exit = &exits[index];
	struct code_address site = site_of(exit), target = code_address_of(address);
	bool chained = exit->kind == EXIT_CHAINED_CALL;
	// A lazy stub is only the first target of its call.
	if (chained && !(target.flags & RANGE_PLT) && exit->targets++ >= MOST_CHAINED_TARGETS) {
		branch_note_lookup(site.address);
		cache_kill(exit->fragment);
		return;
	}
	uint8_t *patch = cache_patch_point(index);
	uint32_t arc =
		cache_new_call_arc(index, scope_for_call(context_at(exit), site.address, &target));
	cache_call_record(arc)->landing = patch + 4;
	if (chained) {
		patch_branch(patch, emit_call_thunk(thread, arc, address, branch_target(patch)));
	} else {
		const void **entry = cache_lookup_entry(exit->lookup, address);
		publish(entry, emit_call_thunk(thread, arc, address, *entry));
	}
}

void link_selection(struct thread *thread, uint32_t index, uint32_t arc)
{
	const void **entry = cache_lookup_entry(exits[index].lookup, thread->slot->target);
	publish(entry, emit_call_thunk(thread, arc,
				       session->fragments[exits[index].fragment].address, *entry));
}

void link_false_switch(uint32_t index)
{
	if (branch_note_lookup(cache_address_of(exits[index].fragment, exits[index].position)))
		cache_kill(exits[index].fragment);
}

// The jumps of one function mostly have the same targets, and share their thunks. A jump that makes
// tail calls needs its own, since they name its arcs, and so does one that is collected.
static uint32_t choose_lookup(uint32_t index, bool needs_own)
{
	struct exit *exit = &exits[index];
	exit->needs_own_lookup |= needs_own;
	uint32_t lookup =
		exit->needs_own_lookup ? exit->lookup : cache_lookup_for_context(context_at(exit));
	if (exit->shares_lookup == exit->needs_own_lookup) {
		exit->shares_lookup = !exit->needs_own_lookup;
		patch_u32(cache_patch_point(index), (uintptr_t)cache_lookup_entry(lookup, 0));
	}
	return lookup;
}

bool link_indirect_jump(struct thread *thread, uint32_t index, uint64_t address)
{
	const struct exit *exit = &exits[index];
	uint32_t context = context_at(exit);
	if (transfer_needs_engine(thread))
		return false;
	struct code_address site = site_of(exit), target = code_address_of(address);
	bool is_call = jump_is_call(context, &site, &target), shared = exit->shares_lookup;
	bool is_collected = session->settings.collect_jumps ||
			    (session->settings.collect_jumps_to_entry && target.is_entry);
	const void **entry =
		cache_lookup_entry(choose_lookup(index, is_call || is_collected), address);
	if (exit->shares_lookup && !shared)
		return true; // The shared thunks may know the target.
	if (is_call) {
		uint32_t callee = transfer_tail_callee(thread, &site, &target);
		publish(entry, emit_call_thunk(thread, new_tail_arc(exit, &site, callee), address,
					       *entry));
		return true;
	}

	uint32_t thunk = cache_new_thunk(address), fragment = cache_find(address, context, false);
	const uint8_t *start = exits_emit_thunk(thunk, *entry);
	exits_end_thunk();
	if (is_collected)
		emit_jump_probe(exit, address);
	if (fragment && translations[fragment].is_head)
		emit_jump(translations[fragment].code);
	else
		fragment = translate_head(address, context, false);
	cache_attach_thunk(thunk, fragment);
	publish(entry, start);
	return true;
}
