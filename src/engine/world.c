#include "engine/world.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/linux/signals.h"
#include "engine/probe.h"
#include "engine/stack/burial.h"
#include "engine/stack/frames.h"
#include "engine/stack/parking.h"
#include "engine/stack/shortcut.h"
#include "runtime/lock.h"
#include "runtime/memory.h"

#include <string.h>

static struct lock lock;
static _Atomic uint32_t contenders;
static _Atomic bool stopping;

struct lock *world_mutex(void)
{
	return &lock;
}

bool world_try_lock(void)
{
	uint32_t state = LOCK_FREE;
	return atomic_compare_exchange_strong(&lock.state, &state, LOCK_HELD);
}

void world_lock(void)
{
	if (world_try_lock())
		return;
	contenders++;
	lock_acquire(&lock);
	contenders--;
}

bool world_is_wanted(void)
{
	return contenders;
}

void world_after_fork(void)
{
	contenders = 0;
}

void world_unlock(void)
{
	atomic_store_explicit(&stopping, false, memory_order_release);
	lock_release(&lock);
}

void world_rest(struct thread *thread)
{
	if (atomic_exchange(&thread->slot->state, SLOT_RESTING) != SLOT_KICKED)
		return;
	futex_wake_all(&thread->slot->state);
	// The kick must not arrive later and interrupt one of the program's system calls. Its
	// sender holds the lock until it is sent, and any system call then lets the kernel deliver
	// it.
	world_lock();
	world_unlock();
	SYSCALL(getpid);
}

bool world_run(struct thread *thread)
{
	thread->slot->state = SLOT_RUNNING;
	if (!stopping)
		return true;
	world_rest(thread);
	return false;
}

void world_stop(void)
{
	static const struct timespec patience = { .tv_nsec = 20000000 };
	stopping = true;
	for (uint32_t i = 0; i < session->slot_count; i++) {
		uint32_t running = SLOT_RUNNING;
		if (atomic_compare_exchange_strong(&threads[i]->slot->state, &running, SLOT_KICKED))
			signals_kick(threads[i]);
	}
	for (uint32_t i = 0; i < session->slot_count; i++) {
		struct slot *slot = threads[i]->slot;
		// A vfork child can be killed on its own, and will then never answer.
		while (slot->state == SLOT_KICKED)
			if (futex_wait(&slot->state, SLOT_KICKED, &patience) == -ETIMEDOUT &&
			    SYSCALL(tgkill, threads[i]->pid, threads[i]->tid, 0) == -ESRCH)
				break;
		thread_leave(threads[i]);
	}
}

// A flush keeps the open frames but drops their arcs, so each frame gets a new arc with no landing.
void world_flush(void)
{
	world_stop();
	uint32_t slots = session->slot_count;
	size_t *depths = block_allocate(slots * sizeof(*depths));
	for (uint32_t i = 0; i < slots; i++) {
		depths[i] = slot_depth(threads[i]->slot);
		if (depths[i])
			frames_close_from(threads[i], 0);
	}
	collector_request(REQUEST_ABSORB);

	size_t arcs_size = session->count.arcs * sizeof(struct arc);
	struct arc *old_arcs = memcpy(block_allocate(arcs_size), session->arcs, arcs_size);
	for (uint32_t i = 0; i < slots; i++)
		probe_clear_slot(threads[i]->counted_slot);
	probe_forget_code();
	frames_forget_arcs();
	burial_forget_arcs();
	shortcut_forget();
	cache_empty();

	for (uint32_t i = 0; i < slots; i++) {
		struct frame *frames = slot_frames(threads[i]->slot);
		frames_renew_arcs(frames, depths[i], old_arcs);
		frames_reopen(threads[i], frames, depths[i]);
	}
	parking_renew_arcs(old_arcs);
	session->is_clearing = false;
	block_free(old_arcs, arcs_size);
	block_free(depths, slots * sizeof(*depths));
}

void world_make_room(void)
{
	if (cache_begin_step())
		world_flush();
}
