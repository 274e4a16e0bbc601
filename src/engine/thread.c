#include "engine/thread.h"

#include "engine/cache/cache.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/heap_probe.h"
#include "engine/linux/signals.h"
#include "engine/linux/slot_memory.h"
#include "engine/probe.h"
#include "engine/repeatable/serial.h"
#include "engine/simulation_probe.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "engine/x86/host.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <linux/kcmp.h>
#include <string.h>

#define ENGINE_STACK_SIZE (256ul << 10)
#define SIGNAL_STACK_SIZE (64ul << 10)
#define IDLE_FLAGS_STEP 4096

struct thread *threads[MAX_SLOTS];
bool threads_share_memory;
static struct slot_memory memory;
static uint32_t alive, sharers; // Threads of the session's own process, and of others.
static uint32_t created;
static uint32_t idle_flags_set; // In every slot.

struct thread *thread_current(void)
{
	return (struct thread *)host_slot_word(SLOT_THREAD);
}

uint32_t threads_alive(void)
{
	return alive;
}

bool thread_is_last(const struct thread *thread)
{
	if (!thread->process)
		return alive == 1;
	for (uint32_t i = 0; i < session->slot_count; i++)
		if (threads[i] != thread && threads[i]->process == thread->process &&
		    threads[i]->counted_slot->thread_number)
			return false;
	return true;
}

// A process of its own can end or exec with no word to the engine.
static bool has_gone(const struct thread *sharer)
{
	long self = SYSCALL(gettid);
	return sharer->tid && (SYSCALL(tgkill, sharer->pid, sharer->tid, 0) == -ESRCH ||
			       SYSCALL(kcmp, self, sharer->tid, KCMP_VM) > 0);
}

static bool is_sharer(const struct thread *thread)
{
	return thread->process && thread->counted_slot->thread_number;
}

void threads_discard_gone_sharers(void)
{
	for (uint32_t i = 0; sharers && i < session->slot_count; i++)
		if (is_sharer(threads[i]) && !threads[i]->parent_discards && has_gone(threads[i]))
			thread_discard(threads[i]);
}

const struct thread *threads_find_sharer(void)
{
	const struct thread *found = NULL;
	for (uint32_t i = 0; sharers && i < session->slot_count; i++)
		if (is_sharer(threads[i]) && (!found || threads[i]->is_profiled))
			found = threads[i];
	return found;
}

void threads_reserve(void)
{
	if (!collector_is_absent())
		slot_memory_reserve(&memory, alive + sharers);
}

static void prepare_slot(struct slot *slot, const struct thread *thread)
{
	slot->address = (uint64_t)slot;
	slot->thread = (uint64_t)thread;
	slot->total.count = 1;
	slot->top = (uint64_t)(slot_frames(slot) - 1);
	memset((char *)slot + SLOT_IDLE, 1, idle_flags_set);
}

static struct thread *add_slot(bool is_profiled)
{
	uint32_t index = session->slot_count;
	uint64_t slot_size;
	memory.owner = session;
	memory.is_private = collector_is_absent();
	struct slot *slot = slot_memory_get(&memory, index, &slot_size);
	if (!slot)
		return NULL;

	size_t stacks = SIGNAL_STACK_SIZE + ENGINE_STACK_SIZE;
	struct thread *thread =
		(struct thread *)((char *)pages_map(stacks + sizeof(*thread)) + stacks);
	thread->slot_size = slot_size;
	thread->slot = slot;
	thread->counted_slot = thread->slot;
	thread->is_profiled = is_profiled;
	thread->slot->discarded = !is_profiled;
	prepare_slot(thread->slot, thread);
	frames_place_guard(thread);
	thread->slot_index = index;
	threads[index] = thread;
	session->slot_count = index + 1;
	return thread;
}

static struct thread *find_free(bool is_profiled)
{
	static uint32_t next;
	for (uint32_t tries = session->slot_count; tries; tries--) {
		next = (next + 1) % session->slot_count;
		if (threads[next]->slot->state == SLOT_FREE &&
		    threads[next]->is_profiled == is_profiled)
			return threads[next];
	}
	return NULL;
}

struct thread *thread_create(bool is_profiled, uint32_t process, const char **problem)
{
	struct thread *thread = find_free(is_profiled);
	if (!thread && sharers) {
		threads_discard_gone_sharers();
		thread = find_free(is_profiled);
	}
	thread = thread ?: add_slot(is_profiled);
	*problem = memory.problem;
	if (!thread)
		return NULL;
	thread->process = process;
	thread->tid = 0;
	thread->parent_discards = false;
	INVARIANT(slot_depth(thread->slot) == 0 && !thread->slot->fragment);
	thread->alternate_stack = (stack_t){ .ss_flags = SS_DISABLE };
	thread->fault.info.si_signo = 0;
	thread->caught_count = 0;
	thread->stack_loaded = thread->has_waiting_mask = thread->stepping = false;
	thread->syscall_start = 0;
	thread->coroutine = NULL;
	thread->lent_end = 0;
	thread->probed_address = thread->slot->ring = 0;
	probe_reset_simulators(thread->slot);
	thread->slot->blocks_left = session->settings.blocks_per_dump;
	thread->slot->attention = ATTENTION_COLLECTION;
	thread->slot->state = SLOT_RESTING;
	threads_share_memory |= is_profiled && alive;
	++*(process ? &sharers : &alive);
	created += is_profiled;
	thread->slot->thread_number = created;
	return thread;
}

static void retire(struct thread *thread)
{
	serial_remove_thread(thread);
	uint32_t *count = thread->process ? &sharers : &alive;
	INVARIANT(thread->slot->state != SLOT_FREE && *count > 0);
	thread_leave(thread);
	frames_close_from(thread, 0);
	collection_end_thread(thread);
	probe_heap_thread_ends(thread);
	--*count;
	if (session->settings.separate_threads && thread->is_profiled && thread->tid) {
		session->mailbox.thread_end.slot = thread->slot_index;
		collector_request(REQUEST_THREAD_END);
		probe_clear_slot(thread->slot);
		probe_clear_heap_counts(thread->slot_index);
		session->is_clearing = false;
	}
	thread->slot->thread_number = 0;
}

void thread_discard(struct thread *thread)
{
	retire(thread);
	thread->slot->state = SLOT_FREE;
}

static void learn_ids(struct thread *thread)
{
	thread->pid = SYSCALL(getpid);
	thread->tid = SYSCALL(gettid);
	host_note_thread_pointer(thread->slot);
	host_set_slot(thread->slot);
}

void thread_start(struct thread *thread)
{
	learn_ids(thread);
	stack_t stack = { .ss_sp = (char *)thread - ENGINE_STACK_SIZE - SIGNAL_STACK_SIZE,
			  .ss_size = SIGNAL_STACK_SIZE };
	SYSCALL(sigaltstack, &stack, 0);
	if (thread->clears_handlers)
		signals_clear_handlers(thread);
	world_lock();
	probe_thread_started(thread, 0);
	world_unlock();
	serial_start_thread(thread);
	signals_apply_mask(thread);
	trampoline_run(thread);
}

void thread_exit(struct thread *thread, int status)
{
	retire(thread);
	world_unlock();
	trampoline_exit_thread(status, &thread->slot->state);
}

static void copy_registers(struct slot *to, const struct slot *from)
{
	host_copy_registers(to, from);
	to->ring = from->ring;
	to->awaited_return = from->awaited_return;
	to->blocks_left = from->blocks_left;
	to->points_left = from->points_left;
	to->pauses_left = from->pauses_left;
	probe_copy_simulators(to, from);
}

void thread_set_counted(struct thread *thread, bool counted)
{
	struct slot *from = thread->slot;
	if (counted == (from == thread->counted_slot))
		return;
	INVARIANT(!from->fragment);
	if (!thread->private_slot) {
		thread->private_slot = slot_memory_map_private(thread->slot_size);
		prepare_slot(thread->private_slot, thread);
	}
	struct slot *to = counted ? thread->counted_slot : thread->private_slot;
	size_t depth = slot_depth(from);
	frames_close_from(thread, 0);
	copy_registers(to, from);
	to->state = SLOT_RESTING;

	// The signal handler must not find the thread in one slot and the processor in the other.
	uint64_t all = ~0ul, mask;
	SYSCALL(rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof(mask));
	to->attention = from->attention;
	thread->slot = to;
	if (thread == thread_current())
		host_set_slot(to);
	SYSCALL(rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof(mask));

	struct frame *guard = thread->other_guard;
	thread->other_guard = thread->guard;
	thread->guard = guard;
	frames_reopen(thread, slot_frames(from), depth);
	if (!thread->guard)
		frames_place_guard(thread);
}

void thread_clear_counts(struct thread *thread)
{
	size_t depth = slot_depth(thread->slot);
	frames_close_from(thread, 0);
	probe_clear_slot(thread->counted_slot);
	frames_reopen(thread, slot_frames(thread->slot), depth);
}

void threads_add_scope(uint32_t scope)
{
	if (scope < idle_flags_set)
		return;
	INVARIANT(scope < idle_flags_set + IDLE_FLAGS_STEP);
	for (uint32_t i = 0; i < session->slot_count; i++) {
		struct slot *slots[] = { threads[i]->counted_slot, threads[i]->private_slot };
		for (size_t j = 0; j < COUNT_OF(slots) && slots[j]; j++)
			memset((char *)slots[j] + SLOT_IDLE + idle_flags_set, 1, IDLE_FLAGS_STEP);
	}
	idle_flags_set += IDLE_FLAGS_STEP;
}

bool threads_prepare_fork(const struct thread *thread, struct slot_memory *child)
{
	uint64_t size;
	struct slot *slot = slot_memory_get(child, 0, &size);
	if (!slot)
		return false;
	size_t depth = slot_depth(thread->slot);
	child->problem = "its calls are nested too deeply";
	if (SLOT_FRAMES + depth * FRAME_SIZE > size)
		return false;
	prepare_slot(slot, thread);
	copy_registers(slot, thread->slot);
	// The parent goes on using its own frames, so the child gets them now, and opens them
	// later.
	memcpy(slot_frames(slot), slot_frames(thread->slot), depth * FRAME_SIZE);
	slot->saved[0] = depth;
	slot->thread_number = 1;
	slot->state = SLOT_RESTING;
	return true;
}

void threads_after_fork(struct thread *thread, const struct slot_memory *child)
{
	slot_memory_release(&memory);
	memory = *child;
	threads[0] = thread;
	alive = created = 1;
	sharers = 0;
	threads_share_memory = false;
	thread->slot_index = thread->process = 0;
	thread->is_profiled = true;
	thread->caught_count = 0;
	if (thread->private_slot)
		slot_memory_unmap_private(thread->private_slot, thread->slot_size);
	thread->private_slot = NULL;
	struct slot *slot = slot_memory_get(&memory, 0, &thread->slot_size);
	thread->slot = thread->counted_slot = slot;
	thread->guard = thread->other_guard = NULL;
	learn_ids(thread);
	frames_reopen(thread, slot_frames(slot), slot->saved[0]);
	probe_start_heap(thread);
	frames_place_guard(thread);
}
