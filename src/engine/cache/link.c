#include "engine/cache/link.h"

#include "engine/cache/call_graph.h"
#include "engine/cache/promotion.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/stack/frames.h"
#include "engine/stack/inlined.h"
#include "engine/stack/transfer.h"
#include "engine/x86/builder.h"
#include "engine/x86/calls.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/thunks.h"
#include "engine/x86/trampolines.h"
#include "engine/x86/translate.h"
#include "engine/x86/unwinding.h"

// An indirect call with more targets is translated again, to use the lookup table.
#define MOST_CHAINED_TARGETS 1

// A site gets code for the run of frames that it closes at every so many shortcuts.
#define SHORTCUTS_PER_UNWINDING 64
#define MOST_UNWINDINGS 32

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

static uint32_t new_tail_arc(uint32_t context, const struct code_address *site, uint32_t callee)
{
	return cache_new_arc((struct arc){ .site = site->address,
					   .caller = context,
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
	calls_emit_load_record(new_tail_arc(context_at(exit), site, callee));
	calls_emit_tail_call(entry, false);
	cache_link(index, start, entry);
}

static void emit_jump_probe(const struct exit *exit, uint64_t target)
{
	int64_t distance = (int64_t)(target - cache_address_of(exit->fragment, exit->position));
	probe_emit_jump(exit->fragment, exit->position, distance, exit->is_conditional);
}

static uint32_t translate_private(const struct exit *exit, enum call_form form,
				  uint64_t known_target)
{
	struct version version = cache_version_after(exit);
	if (exit->kind == EXIT_PROMOTED) {
		version.is_hot = true;
		version.weight = FULL_WEIGHT;
	}
	return translate((struct translate_request){
		.address = cache_address_of(exit->fragment, exit->position),
		.version = version,
		.form = FRAGMENT_PRIVATE,
		.source = exit->fragment,
		.position = exit->position,
		.call_form = form,
		.known_target = known_target,
	});
}

void link_private(uint32_t index, enum call_form form)
{
	if (cache_is_linked(index))
		return;
	uint32_t fragment = translate_private(&exits[index], form, exits[index].target);
	cache_link(index, translations[fragment].code, fragment);
}

// Returns whether the fragment is new, and the edge derived. It is 0 if the depths disagree.
static bool find_or_translate(const struct exit *exit, uint32_t position, uint32_t *fragment)
{
	struct version version = cache_version_after(exit);
	*fragment = cache_find(exit->target, &version);
	if (*fragment && cache_can_join(*fragment, &version))
		return false;
	if (*fragment && cache_version_at(*fragment, 0).depth.pointer != version.depth.pointer) {
		*fragment = 0;
		return false;
	}
	if (*fragment)
		version.depth.frame = UNKNOWN_DEPTH;
	bool is_derived = session_pending_at(session, exit->fragment, position) <= MOST_PENDING;
	*fragment = is_derived ? translate((struct translate_request){ exit->target, version,
								       FRAGMENT_DERIVED,
								       exit->fragment, position })
			       : translate_head(exit->target, version);
	return is_derived;
}

static bool link_edge(uint32_t index, bool is_jump)
{
	const struct exit *exit = &exits[index];
	uint32_t target, position = exit->position + (exit->kind != EXIT_CONTINUE);
	bool is_derived = find_or_translate(exit, position, &target);
	if (!target)
		return false;
	const uint8_t *start = emit_cursor;
	if (is_jump && exit->is_conditional)
		probe_emit_outcome(exit->fragment, exit->position, true);
	if (is_jump && session->settings.collect_jumps)
		emit_jump_probe(exit, exit->target);
	if (!is_derived)
		probe_emit_edge(exit->fragment, position, target, translations[target].flags_dead);
	if (emit_cursor == start)
		start = translations[target].code;
	else
		emit_jump(translations[target].code);
	cache_link(index, start, target);
	return true;
}

static bool callee_is_replaced(const struct exit *exit)
{
	struct code_address target = code_address_of(exit->target);
	return scope_for_call(context_at(exit), site_of(exit).address, &target) !=
	       context_scope(cache_version_after(exit).context);
}

bool link_direct_jump(struct thread *thread, uint32_t index)
{
	const struct exit *exit = &exits[index];
	if (cache_is_linked(index))
		return true; // Another thread was quicker.
	if (exit->kind == EXIT_INLINED_CALL && callee_is_replaced(exit)) {
		inlined_retire(cache_version_after(exit).inlined);
		return true;
	}
	if (exit->kind != EXIT_JUMP && exit->kind != EXIT_LOOP)
		return link_edge(index, false);
	struct code_address site = site_of(exit), target = code_address_of(exit->target);
	if (!jump_is_call(context_at(exit), &site, &target))
		return link_edge(index, true);
	if (!session->fragments[exit->fragment].inlined)
		link_tail_call(thread, index, &site, &target);
	else if (cache_position(exit->fragment, exit->position)->is_conditional)
		link_private(index, CALL_BY_WEIGHT);
	else
		return false;
	return true;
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
	if (promotion_at_once(index, callee, &target))
		return;
	if (!arc->callee)
		cache_set_callee(exit->arc, callee);
	cache_set_call_target(exit->arc, exit->target);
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
	uint32_t entry = likely_entry(thread, target, row->callee);
	const uint8_t *start = thunk_emit(thread->slot->target, next);
	cache_attach_thunk(start, entry);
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
	uint32_t callee = scope_for_call(context_at(exit), site.address, &target);
	if (!(target.flags & RANGE_PLT))
		promotion_note_target(site.address, address);
	if (promotion_at_once(index, callee, &target) ||
	    (!chained && promotion_by_targets(thread->slot, index, callee, &target)))
		return;
	// A lazy stub is only the first target of its call.
	if (chained && !(target.flags & RANGE_PLT) && exit->targets++ >= MOST_CHAINED_TARGETS) {
		branch_note_trait(site.address, BRANCH_HAS_MANY_TARGETS);
		cache_kill(exit->fragment);
		return;
	}
	uint8_t *patch = cache_patch_point(index);
	uint32_t arc = cache_new_call_arc(index, callee);
	cache_set_call_target(arc, address);
	cache_set_landing(arc, patch + 4, exit->fragment);
	if (chained) {
		patch_branch(patch, emit_call_thunk(thread, arc, address, branch_target(patch)));
	} else {
		const void **entry = cache_lookup_entry(exit->lookup, address);
		publish(entry, emit_call_thunk(thread, arc, address, *entry));
	}
}

void link_dispatch(uint32_t index, uint64_t address)
{
	const struct exit *exit = &exits[index];
	const void **entry = cache_lookup_entry(exit->lookup, address);
	const uint8_t *thunk = thunk_emit(address, *entry);
	thunk_emit_end();
	cache_attach_thunk(thunk, translate_private(exit, CALL_BY_WEIGHT, address));
	publish(entry, thunk);
}

void link_landing(uint32_t arc)
{
	const struct arc *row = &session->arcs[arc];
	if (cache_call_record(arc)->landing != trampoline_landing_lost)
		return;
	uint32_t fragment = translate_head(row->return_address, (struct version){ row->caller });
	const uint8_t *landing = emit_cursor;
	calls_emit_landing();
	emit_jump(translations[fragment].code);
	cache_set_landing(arc, landing, fragment);
}

void link_unwinding(uint32_t index, const struct frame *frames, size_t count, uint32_t head)
{
	struct exit *exit = &exits[index];
	if (++exit->shortcuts % SHORTCUTS_PER_UNWINDING || exit->unwindings == MOST_UNWINDINGS ||
	    count > MOST_FRAMES_UNWOUND || mode_simulates() || mode_keeps_stacks() ||
	    cache_is_nearly_full())
		return;
	for (size_t i = 0; i < count; i++)
		if (frame_calls(&frames[i]) != 1)
			return;
	exit->unwindings++;
	uint64_t target = session->fragments[head].address;
	const void **entry = cache_lookup_entry(exit->lookup, target);
	const uint8_t *thunk = thunk_emit(target, *entry);
	unwinding_emit(thunk, frames, count);
	thunk_emit_end();
	emit_jump(translations[head].code);
	cache_attach_thunk(thunk, head);
	publish(entry, thunk);
}

void link_selection(struct thread *thread, uint32_t index, uint32_t arc)
{
	const void **entry = cache_lookup_entry(exits[index].lookup, thread->slot->target);
	publish(entry, emit_call_thunk(thread, arc,
				       session->fragments[exits[index].fragment].address, *entry));
}

static void translate_again(uint32_t index, enum branch_trait trait)
{
	if (branch_note_trait(cache_address_of(exits[index].fragment, exits[index].position),
			      trait))
		cache_kill(exits[index].fragment);
}

void link_local_jump(uint32_t index)
{
	translate_again(index, BRANCH_STAYS_IN_FRAME);
}

void link_switching_return(uint32_t index)
{
	// The probes of other modes must see every return.
	if (!++exits[index].shortcuts && !mode_simulates() && !mode_keeps_stacks())
		translate_again(index, BRANCH_SWITCHES_STACKS);
}

// The jumps of one function mostly have the same targets, and share their thunks. A jump that makes
// tail calls needs its own, since they name its arcs, and so does one that is collected.
static uint32_t choose_lookup(uint32_t index, const struct version *version, bool needs_own)
{
	struct exit *exit = &exits[index];
	exit->needs_own_lookup |= needs_own;
	uint32_t lookup = exit->needs_own_lookup ? exit->lookup : cache_shared_lookup(version);
	if (exit->shares_lookup == exit->needs_own_lookup) {
		exit->shares_lookup = !exit->needs_own_lookup;
		patch_u32(cache_patch_point(index), (uintptr_t)cache_lookup_entry(lookup, 0));
	}
	return lookup;
}

// `version` is that of the code which makes the jump.
static void link_lookup(struct thread *thread, uint32_t index, struct code_address site,
			struct version version, uint64_t address)
{
	const struct exit *exit = &exits[index];
	struct code_address target = code_address_of(address);
	bool is_call = indirect_jump_is_call(version.context, &site, &target),
	     shared = exit->shares_lookup;
	version.weight = 0;
	if (is_call)
		promotion_note_target(site.address,
				      target.flags & RANGE_PLT ? MANY_TARGETS : address);
	if (is_call && version.inlined) {
		cache_kill(exit->fragment); // Its next translation knows that it makes calls.
		return;
	}
	bool is_collected = session->settings.collect_jumps ||
			    (session->settings.collect_jumps_to_entry && target.is_entry);
	const void **entry = cache_lookup_entry(
		choose_lookup(index, &version, is_call || is_collected), address);
	if (exit->shares_lookup && !shared)
		return; // The shared thunks may know the target.
	if (is_call) {
		uint32_t callee = transfer_tail_callee(thread, &site, &target);
		publish(entry, emit_call_thunk(thread, new_tail_arc(version.context, &site, callee),
					       address, *entry));
		return;
	}

	version.stack_loaded = false;
	uint32_t fragment = cache_find(address, &version);
	const uint8_t *start = thunk_emit(address, *entry);
	thunk_emit_end();
	if (is_collected)
		emit_jump_probe(exit, address);
	if (fragment && translations[fragment].is_head && cache_can_join(fragment, &version))
		emit_jump(translations[fragment].code);
	else
		fragment = translate_head(address, version);
	cache_attach_thunk(start, fragment);
	publish(entry, start);
}

bool link_indirect_jump(struct thread *thread, uint32_t index, uint64_t target)
{
	if (transfer_needs_engine(thread))
		return false;
	link_lookup(thread, index, site_of(&exits[index]), cache_version_after(&exits[index]),
		    target);
	return true;
}

void link_retpoline(struct thread *thread, uint32_t index, uint64_t target)
{
	uint32_t arc = session->fragments[exits[index].fragment].inlined;
	link_lookup(thread, index, code_address_of(session->arcs[arc].site),
		    inlined_call(arc)->caller, target);
}
