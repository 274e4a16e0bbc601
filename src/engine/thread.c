#include "engine/thread.h"

#include "engine/cache/cache.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/linux/signals.h"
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

#include <string.h>
#include <sys/resource.h>
#include <sys/shm.h>

#define ENGINE_STACK_SIZE (256ul << 10)
#define SIGNAL_STACK_SIZE (64ul << 10)
#define IDLE_FLAGS_STEP 4096

// Room for frames. The first thread gets enough for its whole stack of nothing but return
// addresses. Under a limit on address space, the others get a small share of that limit.
#define LEAST_FRAME_SPACE (4ul << 20)
#define USUAL_FRAME_SPACE (192ul << 20)
#define MOST_FRAME_SPACE (16ul << 30)
#define SHARES_OF_ADDRESS_SPACE 512

struct thread *threads[MAX_SLOTS];
bool threads_share_memory;
static char *group_starts[MAX_SLOT_GROUPS];
static uint32_t alive, created;
static uint32_t idle_flags_set; // In every slot.

struct thread *thread_current(void)
{
	return (struct thread *)host_slot_word(SLOT_THREAD);
}

uint32_t threads_alive(void)
{
	return alive;
}

static uint64_t frame_space_for(unsigned group)
{
	struct rlimit stack = { 0 }, space = { 0 };
	if (group == 0)
		SYSCALL(getrlimit, RLIMIT_STACK, &stack);
	SYSCALL(getrlimit, RLIMIT_AS, &space);
	uint64_t usual = MIN(space.rlim_cur / SHARES_OF_ADDRESS_SPACE, USUAL_FRAME_SPACE);
	uint64_t for_stack =
		MIN(MIN(stack.rlim_cur, MOST_FRAME_SPACE / 4) * 4, space.rlim_cur / 16);
	return align_up(MAX(MAX(usual, for_stack), LEAST_FRAME_SPACE), HUGE_PAGE_SIZE);
}

// The memory that belongs to a slot starts so far below the slot's address.
static uint32_t slot_offset(void)
{
	return simulation_is_wanted(&session->settings.simulation) ? -SLOT_SIMULATION_COUNTERS : 0;
}

static char *create_group(struct session *owner, unsigned group)
{
	uint64_t slot_size = slot_offset() + SLOT_FRAMES + frame_space_for(group);
	uint64_t size = slot_size * slot_group_length(group);
	long error, segment = SYSCALL(shmget, IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (segment < 0)
		return NULL;
	char *start = segment_attach(segment, size, &error);
	SYSCALL(shmctl, segment, IPC_RMID, 0);
	if (!start)
		return NULL;
	owner->groups[group] = (struct slot_group){ (int32_t)segment, slot_offset(), slot_size };
	owner->mailbox.attach_slots.group_count = group + 1;
	if (collector_request_through(owner, REQUEST_ATTACH_SLOTS) == 0)
		return start;
	segment_detach(start);
	return NULL;
}

static void prepare_slot(struct slot *slot, const struct thread *thread)
{
	slot->address = (uint64_t)slot;
	slot->thread = (uint64_t)thread;
	slot->total.count = 1;
	slot->top = (uint64_t)(slot_frames(slot) - 1);
	memset((char *)slot + SLOT_IDLE, 1, idle_flags_set);
}

static struct thread *add_slot(bool shares_process)
{
	uint32_t index = session->slot_count;
	unsigned group = slot_group_of(index);
	if (group == MAX_SLOT_GROUPS)
		return NULL;
	if (!group_starts[group] && !(group_starts[group] = create_group(session, group)))
		return NULL;

	size_t stacks = SIGNAL_STACK_SIZE + ENGINE_STACK_SIZE;
	struct thread *thread =
		(struct thread *)((char *)pages_map(stacks + sizeof(*thread)) + stacks);
	thread->slot_size = session->groups[group].slot_size - slot_offset();
	thread->slot = slot_in_group(&session->groups[group], group_starts[group], index);
	thread->counted_slot = thread->slot;
	thread->shares_process = shares_process;
	thread->slot->discarded = !shares_process;
	prepare_slot(thread->slot, thread);
	frames_place_guard(thread);
	thread->slot_index = index;
	threads[index] = thread;
	session->slot_count = index + 1;
	return thread;
}

static struct thread *find_free(bool shares_process)
{
	static uint32_t next;
	for (uint32_t tries = session->slot_count; tries; tries--) {
		next = (next + 1) % session->slot_count;
		if (threads[next]->slot->state == SLOT_FREE &&
		    threads[next]->shares_process == shares_process)
			return threads[next];
	}
	return NULL;
}

struct thread *thread_create(bool shares_process)
{
	struct thread *thread = find_free(shares_process) ?: add_slot(shares_process);
	if (!thread)
		return NULL;
	INVARIANT(slot_depth(thread->slot) == 0 && !thread->slot->fragment);
	thread->alternate_stack = (stack_t){ .ss_flags = SS_DISABLE };
	thread->fault.info.si_signo = 0;
	thread->caught_count = 0;
	thread->stack_loaded = thread->has_waiting_mask = thread->stepping = false;
	thread->syscall_start = 0;
	thread->lent_end = 0;
	thread->probed_address = thread->slot->ring = 0;
	probe_reset_simulators(thread->slot);
	thread->slot->blocks_left = session->settings.blocks_per_dump;
	thread->slot->attention = ATTENTION_COLLECTION;
	thread->slot->state = SLOT_RESTING;
	threads_share_memory |= shares_process && alive;
	alive += shares_process;
	created += shares_process;
	thread->slot->thread_number = created;
	return thread;
}

static void retire(struct thread *thread)
{
	serial_remove_thread(thread);
	INVARIANT(thread->slot->state != SLOT_FREE && alive >= thread->shares_process);
	thread_leave(thread);
	frames_close_from(thread, 0);
	collection_end_thread(thread);
	alive -= thread->shares_process;
}

void thread_discard(struct thread *thread)
{
	retire(thread);
	thread->slot->thread_number = 0;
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
	if (session->settings.separate_threads) {
		session->mailbox.thread_end.slot = thread->slot_index;
		collector_request(REQUEST_THREAD_END);
		probe_clear_slot(thread->slot);
	}
	thread->slot->thread_number = 0;
	world_unlock();
	trampoline_exit_thread(status, &thread->slot->state);
}

static void copy_registers(struct slot *to, const struct slot *from)
{
	host_copy_registers(to, from);
	to->ring = from->ring;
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
		char *memory = pages_map(slot_offset() + thread->slot_size);
		thread->private_slot = (struct slot *)(memory + slot_offset());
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

struct slot *threads_prepare_fork(const struct thread *thread, struct session *child)
{
	char *start = create_group(child, 0);
	if (!start)
		return NULL;
	size_t depth = slot_depth(thread->slot);
	if (slot_offset() + SLOT_FRAMES + depth * FRAME_SIZE > child->groups[0].slot_size) {
		segment_detach(start);
		return NULL;
	}
	struct slot *slot = slot_in_group(&child->groups[0], start, 0);
	prepare_slot(slot, thread);
	copy_registers(slot, thread->slot);
	// The parent goes on using its own frames, so the child gets them now, and opens them
	// later.
	memcpy(slot_frames(slot), slot_frames(thread->slot), depth * FRAME_SIZE);
	slot->saved[0] = depth;
	slot->thread_number = 1;
	slot->state = SLOT_RESTING;
	child->slot_count = 1;
	return slot;
}

void threads_forget_fork(struct slot *slot)
{
	segment_detach((char *)slot - slot_offset());
}

void threads_after_fork(struct thread *thread, struct slot *slot)
{
	for (unsigned group = 0; group < MAX_SLOT_GROUPS && group_starts[group]; group++) {
		segment_detach(group_starts[group]);
		group_starts[group] = NULL;
	}
	group_starts[0] = (char *)slot - slot_offset();
	threads[0] = thread;
	alive = created = 1;
	threads_share_memory = false;
	thread->slot_index = 0;
	thread->shares_process = true;
	if (thread->private_slot)
		pages_unmap((char *)thread->private_slot - slot_offset(),
			    slot_offset() + thread->slot_size);
	thread->private_slot = NULL;
	thread->slot = thread->counted_slot = slot;
	thread->slot_size = session->groups[0].slot_size - slot_offset();
	thread->guard = thread->other_guard = NULL;
	learn_ids(thread);
	frames_reopen(thread, slot_frames(slot), slot->saved[0]);
	frames_place_guard(thread);
}
