// A thread first undoes whatever its exit had half done, so that it stands at a position. Only then
// does it rest and take the lock, since another thread may move it or flush the cache from there
// on.
#include "engine/dispatch.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/cache/link.h"
#include "engine/cache/promotion.h"
#include "engine/callbacks.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscalls.h"
#include "engine/probe.h"
#include "engine/repeatable/serial.h"
#include "engine/selector.h"
#include "engine/simulation_probe.h"
#include "engine/stack/frames.h"
#include "engine/stack/inlined.h"
#include "engine/stack/transfer.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "engine/x86/emulate.h"
#include "engine/x86/exits.h"
#include "engine/x86/translate.h"

static void stand_at(struct thread *thread, uint32_t fragment, uint32_t position)
{
	thread->slot->position = position;
	thread->slot->fragment = fragment;
}

// The return has closed its frame, which is still there to read. Returns its counter.
static uint32_t arrive_after_return(struct thread *thread)
{
	const struct arc *arc = frame_row(frames_top(thread) + 1);
	stand_at(thread, arc->fragment, arc->position);
	thread->pc = arc->return_address;
	thread->stack_loaded = false;
	return frame_counter(frames_top(thread) + 1);
}

// The call has been made, so it is finished here.
static void arrive_in_function(struct thread *thread, const struct exit *exit)
{
	frames_open(thread, exits_arc_in_hand());
	thread->pc = session->fragments[exit->fragment].address;
	thread->stack_loaded = false;
	thread->slot->fragment = 0;
}

static void arrive_at_exit(struct thread *thread, const struct exit *exit)
{
	if (exit->kind == EXIT_OTHER_LEVEL) {
		arrive_in_function(thread, exit);
		return;
	}
	exits_undo_registers(exit, &thread->cpu, thread->slot);
	if (exit_counts_first(exit))
		probe_undo_edge(thread->slot, exit->fragment, exit->position + 1, exit->counter);
	stand_at(thread, exit->fragment, exit->position);
	if (exit->kind != EXIT_CONTINUE && exit->kind != EXIT_STALE)
		thread->probed_address = cache_address_of(exit->fragment, exit->position);
}

// Counts the branch at the thread's position, and returns its address.
static uint64_t take_branch(struct thread *thread)
{
	struct slot *slot = thread->slot;
	uint64_t site = cache_address_of(slot->fragment, slot->position++);
	thread->probed_address = 0;
	thread_leave(thread);
	return site;
}

static void take_jump(struct thread *thread, uint32_t exit)
{
	uint64_t site = take_branch(thread);
	if (transfer_jump(thread, site, thread->slot->target) && exits[exit].kind == EXIT_SWITCH)
		link_local_jump(exit);
}

static void take_return(struct thread *thread, const struct exit *exit)
{
	uint64_t site = take_branch(thread);
	cpu_set_stack(&thread->cpu, cpu_stack(&thread->cpu) + sizeof(uint64_t) + exit->target);
	transfer_return(thread, site, thread->slot->target, exit->target);
}

static void serve_exit(struct thread *thread, uint32_t index)
{
	const struct exit *exit = &exits[index];
	switch (exit->kind) {
	case EXIT_CALL:
		link_direct_call(thread, index);
		break;
	case EXIT_CHAINED_CALL:
	case EXIT_HASHED_CALL:
		link_indirect_call(thread, index, thread->slot->target);
		break;
	case EXIT_HASHED_JUMP:
		if (!link_indirect_jump(thread, index, thread->slot->target))
			take_jump(thread, index);
		break;
	case EXIT_RETPOLINE:
		link_retpoline(thread, index, thread->slot->target);
		break;
	case EXIT_SWITCH:
		take_jump(thread, index);
		break;
	case EXIT_RETURN:
		take_return(thread, exit);
		break;
	case EXIT_EMULATE:
	case EXIT_FETCH_FAULT:
		emulate_instruction(thread, index);
		break;
	case EXIT_RARE_EVENT:
		thread_leave(thread);
		break;
	case EXIT_SELECT:
		if (context_selects_payer(session->scopes,
					  session->fragments[exit->fragment].context))
			callbacks_link(thread, index);
		else
			selector_serve(thread, index);
		break;
	case EXIT_PERIOD:
		collection_end_period(thread);
		break;
	case EXIT_POLL:
		thread_leave(thread);
		serial_poll(thread);
		break;
	case EXIT_STALE:
		cache_kill(exit->fragment);
		break;
	case EXIT_PROMOTED:
		link_private(index, CALL_BY_WEIGHT);
		break;
	case EXIT_WRONG_TARGET:
		link_private(index, CALL_DISPATCHED);
		break;
	case EXIT_WRONG_LEVEL:
		link_private(index, CALL_FRAMED);
		break;
	case EXIT_DISPATCH:
		link_dispatch(index, thread->slot->target);
		break;
	default:
		if (exit->kind == EXIT_EXPAND || !link_direct_jump(thread, index)) {
			promotion_note_failure(exit->fragment);
			thread_leave(thread);
		}
	}
}

static void attend(struct thread *thread)
{
	uint32_t attention = atomic_exchange(&thread->slot->attention, 0);
	thread_leave(thread);
	if (attention & ATTENTION_FRAMES)
		frames_compact(thread);
	if (attention & ATTENTION_MUTED)
		probe_drop_muted();
	if (attention & ATTENTION_COLLECTION)
		collection_attend(thread);
	if (attention & ATTENTION_SIGNAL) {
		thread->probed_address = 0;
		signals_deliver(thread);
	}
}

static uint32_t head_for(const struct thread *thread, uint64_t address)
{
	return translate_head(address,
			      (struct version){ .context = frame_context(frames_top(thread)),
						.stack_loaded = thread->stack_loaded });
}

// With the lock held: does what the thread is due, and puts it in a live fragment.
static void settle(struct thread *thread)
{
	while (thread->slot->attention)
		attend(thread);
	const struct slot *slot = thread->slot;
	if (slot->fragment && translations[slot->fragment].dead)
		thread_leave(thread);
	if (slot->fragment)
		return;
	world_make_room();
	stand_at(thread, head_for(thread, thread->pc), 0);
}

// With the thread running: where it can go on, or NULL if it needs settling first. `returned_by` is
// the arc's counter if the thread has come from a return, and else 0.
static const uint8_t *resume_address(const struct thread *thread, uint32_t returned_by)
{
	const struct slot *slot = thread->slot;
	const struct translation *translation = &translations[slot->fragment];
	if (!slot->fragment || slot->attention || translation->dead)
		return NULL;
	const struct position *position = cache_position(slot->fragment, slot->position);
	bool is_probed = position->ends_block &&
			 thread->probed_address == cache_address_of(slot->fragment, slot->position);
	probe_thread_resumes(thread->slot);
	// A call that has come to the engine has made its marks, or has not yet cleared them.
	inlined_clear_marks(thread, session->fragments[slot->fragment].inlined);
	if (returned_by && slot->position) // Code that prepares the position follows the landing.
		return cache_call_record(returned_by / 2)->landing;
	return translation->code + (slot->position || is_probed ? position->host_offset : 0);
}

static const uint8_t *resume(struct thread *thread, uint32_t returned_by)
{
	for (;;) {
		if (world_run(thread)) {
			const uint8_t *address = resume_address(thread, returned_by);
			if (address)
				return address;
			world_rest(thread);
		}
		probe_engine_busy(thread, true);
		world_lock();
		settle(thread);
		world_unlock();
		probe_engine_busy(thread, false);
	}
}

void dispatch_complete(const struct emulation *emulation)
{
	struct thread *thread = emulation->thread;
	if (!thread->slot->fragment) {
		// Another thread has moved this one to before the instruction.
		stand_at(thread, head_for(thread, emulation->address), 0);
	}
	uint32_t fragment = thread->slot->fragment, position = thread->slot->position;
	// The code may have been unmapped meanwhile.
	thread->slot->position += session->fragments[thread->slot->fragment].length > 0;
	thread_leave(thread);
	probe_syscall_ends(thread, fragment, position);
	thread->pc = emulation->next_address;
}

static void serve_syscall(struct thread *thread, const struct exit *exit)
{
	struct slot *slot = thread->slot;
	uint64_t address = cache_address_of(slot->fragment, slot->position);
	struct emulation call = { thread, address, address + exit->length };
	bool is_legacy = exit->kind == EXIT_INT80;
	world_rest(thread);
	probe_syscall_begins(thread);
	if (!(is_legacy ? syscall_perform_legacy(&call) : syscall_perform(&call))) {
		thread->syscall_start = 0;
		return;
	}
	// Most calls end here, with no lock.
	if (!thread->syscall_start && world_run(thread)) {
		bool in_place = slot->fragment;
		slot->position += in_place;
		world_rest(thread);
		if (in_place)
			return;
	}
	world_lock();
	dispatch_complete(&call);
	world_unlock();
}

static void serve_landing(struct thread *thread, uint32_t counter)
{
	const struct arc *arc = &session->arcs[counter / 2];
	if (arc->fragment)
		promotion_note_return(thread->slot, counter / 2);
	else if (arc->caller == frame_context(frames_top(thread)))
		link_landing(counter / 2);
}

static void serve(struct thread *thread, uint32_t index, uint32_t returned_by)
{
	bool entered_function = !returned_by && exits[index].kind == EXIT_OTHER_LEVEL;
	uint32_t epoch = cache_epoch;
	world_rest(thread);
	probe_engine_busy(thread, true);
	world_lock();
	world_make_room();
	if (entered_function && epoch == cache_epoch)
		link_other_level(index);
	else if (returned_by && epoch == cache_epoch)
		serve_landing(thread, returned_by);
	else if (!returned_by && thread->slot->fragment)
		serve_exit(thread, index);
	settle(thread);
	world_unlock();
	probe_engine_busy(thread, false);
}

const uint8_t *dispatch_arrival(struct thread *thread)
{
	struct slot *slot = thread->slot;
	uint32_t index = slot->exit == EXIT_MISS ? slot->jump_site : slot->exit;
	if (index != EXIT_RECHECK)
		thread->probed_address = 0;
	uint32_t returned_by = index == EXIT_LANDING_LOST ? arrive_after_return(thread) : 0;
	if (index >= FIRST_EXIT)
		arrive_at_exit(thread, &exits[index]);

	if (index < FIRST_EXIT && !returned_by)
		world_rest(thread);
	else if (exits[index].kind == EXIT_SYSCALL || exits[index].kind == EXIT_INT80)
		serve_syscall(thread, &exits[index]);
	else
		serve(thread, index, returned_by);
	return resume(thread, returned_by);
}
