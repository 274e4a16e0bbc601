// --heap: follows the calls of allocators, and books each block to the path that asked for it.
//
// Translated code calls C at an allocator's first instruction, with no entry to the engine. That
// marks the top frame, which sends its return to the slow routine, and the routine calls C again.
#include "probes/heap/heap.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/heap_probe.h"
#include "engine/mode.h"
#include "engine/world.h"
#include "engine/x86/builder.h"
#include "engine/x86/probe_code.h"
#include "probes/heap/blocks.h"
#include "probes/heap/paths.h"
#include "probes/heap/samples.h"
#include "runtime/lock.h"
#include "runtime/memory.h"

// An allocator's call that has yet to return.
struct open_call {
	uint32_t gives_string;
	uint32_t path; // HEAP_PATH_NONE if the call is not collected.
	uint64_t size;
	uint64_t result_address; // 0 if the block is the function's value.
	// The block that it resizes. That is out of the table already, since another thread may get
	// its address before the call returns.
	uint64_t old_address;
	struct block old;
};

// It passes with the slot to the next thread.
struct heap_thread {
	struct open_call call; // If the slot awaits a return.
	_Atomic uint64_t newest_address;
	uint32_t newest_path;
	uint64_t time;
	struct path_finder finder;
	struct heap_clock clock;
};

void probe_start_heap(struct thread *first)
{
	if (!session->settings.counts_heap)
		return;
	heap_table = heap_table_of(first->counted_slot, &session->settings);
	blocks_start();
	samples_start();
	first->heap = NULL;
	first->slot->awaited_return = 0;
}

// ---- Booking

static bool compare_and_swap(struct heap_size *size, struct heap_size *expected,
			     struct heap_size wanted)
{
	bool is_done;
	__asm__ volatile("lock cmpxchg16b %1"
			 : "=@ccz"(is_done), "+m"(*size), "+a"(expected->live), "+d"(expected->peak)
			 : "b"(wanted.live), "c"(wanted.peak)
			 : "memory");
	return is_done;
}

// Returns the size before the change.
static struct heap_size change_size(int64_t bytes)
{
	struct heap_size *size = &heap_table->size, before = *size, after;
	do {
		after = (struct heap_size){ before.live + bytes,
					    MAX(before.peak, before.live + bytes) };
	} while (threads_share_memory && !compare_and_swap(size, &before, after));
	if (!threads_share_memory)
		*size = after;
	return before;
}

static inline void change_live(struct heap_path *path, int64_t bytes, bool is_temporary,
			       uint64_t time)
{
	// Only a thread that frees another's block can make the path's own thread wait.
	if (threads_share_memory)
		lock_acquire((struct lock *)&path->lock);
	struct heap_size before = change_size(bytes);
	path->live_at_peak = heap_path_at_peak(path, before.peak);
	path->peak_seen = before.peak;
	path->live += bytes;
	path->temporaries += is_temporary;
	if (before.live + bytes > before.peak)
		heap_table->peak_time = time;
	if (threads_share_memory)
		lock_release((struct lock *)&path->lock);
}

static inline void book_free(uint64_t address, struct block block)
{
	if (!block.path)
		return;
	struct heap_path *path = &heap_table->paths[block.path];
	const struct heap_thread *owner = threads[path->slot]->heap;
	bool is_temporary = block.is_threads_last || (owner && owner->newest_address == address);
	change_live(path, -(int64_t)block.size, is_temporary, 0);
}

static void book_allocation(struct heap_thread *own, uint64_t address)
{
	const struct open_call *call = &own->call;
	struct block block = { call->size, call->path };
	atomic_store_explicit(&own->newest_address, 0, memory_order_relaxed);
	if (!call->path)
		return;
	// A block that is still in the table was freed in some way that the probe does not see.
	book_free(address, blocks_put(address, block));
	struct heap_path *path = &heap_table->paths[call->path];
	path->allocations++;
	path->bytes += block.size;
	change_live(path, (int64_t)block.size, false, own->time);
	atomic_store_explicit(&own->newest_address, address, memory_order_relaxed);
	own->newest_path = call->path;
}

void probe_heap_thread_ends(const struct thread *thread)
{
	if (!thread->heap)
		return;
	// The collector is about to take the thread's counts, which a free can still change.
	if (session->settings.separate_threads)
		world_stop();
	blocks_mark_last(thread->heap->newest_address, thread->heap->newest_path);
}

void probe_clear_heap_counts(uint32_t slot)
{
	bool are_separate = session->settings.separate_threads;
	for (uint32_t i = 0; heap_table && i < heap_path_count(heap_table); i++) {
		struct heap_path *path = &heap_table->paths[i];
		// The counts of a separate thread that has ended wait for the last part.
		if (slot == ALL_SLOTS
			    ? !are_separate || threads[path->slot]->counted_slot->thread_number
			    : slot == path->slot)
			path->allocations = path->bytes = path->temporaries = 0;
	}
}

// ---- Calls and returns

// Returns NULL if an exception or a longjmp has ended the awaited call.
static struct frame *allocating_frame(const struct slot *slot)
{
	struct frame *frame = (struct frame *)slot->top;
	while (!(frame->key & FRAME_ALLOCATES) && frame->stack <= slot->awaited_return &&
	       frame > slot_frames(slot))
		frame--;
	return frame->key & FRAME_ALLOCATES ? frame : NULL;
}

// `address` is 0 if the call has given no block.
static void end_call(struct thread *thread, uint64_t address)
{
	const struct open_call *call = &thread->heap->call;
	thread->slot->awaited_return = 0;
	if (address || !call->size) // Resizing to nothing frees a block.
		book_free(call->old_address, call->old);
	else if (call->old.path)
		book_free(call->old_address, blocks_put(call->old_address, call->old));
	if (address)
		book_allocation(thread->heap, address);
}

static void end_abandoned_call(struct thread *thread)
{
	if (thread->slot->awaited_return && !allocating_frame(thread->slot))
		end_call(thread, 0);
}

static uint64_t size_asked(const struct allocator *allocator, const uint64_t *arguments)
{
	uint64_t size = allocator->size ? arguments[allocator->size - 1] : 0;
	if (allocator->count &&
	    __builtin_mul_overflow(size, arguments[allocator->count - 1], &size))
		return UINT64_MAX;
	return size;
}

void heap_enter(struct thread *thread, uint16_t rule, const uint64_t *arguments)
{
	const struct allocator *allocator = &session->rules[rule].allocator;
	struct slot *slot = thread->slot;
	struct heap_thread *own = thread->heap;
	if (!own)
		own = thread->heap = pages_map(sizeof(*own));
	bool gives_block = allocator_gives_block(*allocator);
	if (gives_block)
		end_abandoned_call(thread);
	// What one allocator asks of another is not counted again.
	bool only_frees = !gives_block || slot->awaited_return;
	uint64_t address = allocator->block ? arguments[allocator->block - 1] : 0;
	if (only_frees && !address)
		return;

	bool is_collected = mode_counts() && slot == thread->counted_slot && !slot->discarded;
	if (is_collected)
		own->time = samples_advance(&own->clock, slot);
	struct block old = address ? blocks_take(address) : (struct block){ 0 };
	if (only_frees) {
		book_free(address, old);
		return;
	}
	own->call = (struct open_call){
		.gives_string = allocator->gives_string,
		.path = is_collected ? paths_find(&own->finder, slot, thread->slot_index) : 0,
		.size = size_asked(allocator, arguments),
		.result_address = allocator->result ? arguments[allocator->result - 1] : 0,
		.old_address = address,
		.old = old,
	};
	((struct frame *)slot->top)->key |= FRAME_ALLOCATES;
	slot->awaited_return = slot->saved[0];
}

static uint64_t size_of_string(uint64_t address)
{
	char part[256];
	uint64_t size = 0;
	long length;
	while ((length = guest_read_string(part, address + size, sizeof(part))) == -ENAMETOOLONG)
		size += sizeof(part);
	return size + MAX(length, 0) + 1;
}

void heap_return(struct thread *thread, uint64_t result)
{
	struct open_call *call = &thread->heap->call;
	struct frame *frame = allocating_frame(thread->slot);
	uint64_t address = frame ? result : 0;
	if (frame)
		frame->key &= ~FRAME_ALLOCATES;
	if (frame && call->result_address &&
	    ((int)result || guest_read(&address, call->result_address, sizeof(address))))
		address = 0;
	if (address && call->gives_string)
		call->size = size_of_string(address);
	end_call(thread, address);
}

void probe_emit_allocator(uint16_t rule)
{
	if (!allocator_is_any(session->rules[rule].allocator))
		return;
	emit_spill(0, RCX);
	emit_load_constant(RCX, rule);
	rewrite_call_trampoline(trampoline_enter_allocator);
	emit_unspill(0, RCX);
}
