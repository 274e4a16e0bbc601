#include "engine/stack/moved.h"

#include "engine/guest_memory.h"
#include "engine/stack/coroutine.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/world.h"
#include "runtime/memory.h"

#define FRAMES_SEARCHED 16
#define STACKS_SEARCHED 4096
#define NO_PAGE (1ul << 63)

struct search {
	const struct move *move;
	size_t callers; // How many of the callers' return addresses must have moved along.
	size_t index;	// Of the frame that was found.
};

static bool has_seen_move;

// `*page` is one that is known to be readable, which makes most reads plain loads.
static uint64_t read_word(uint64_t address, uint64_t *page)
{
	uint64_t word = 0;
	if (address - *page <= PAGE_SIZE - sizeof(word))
		return *(const uint64_t *)address;
	if (guest_read(&word, address, sizeof(word)) == 0)
		*page = align_down(address, PAGE_SIZE);
	return word;
}

static bool callers_agree(const struct frame *frame, int64_t distance, size_t callers)
{
	uint64_t page = NO_PAGE;
	while (callers && !frame_begins_stack(frame) && frame_row(--frame)->caller) {
		if (!frame_holds_stack(frame))
			continue;
		if (read_word(frame->stack + distance, &page) != frame_row(frame)->return_address)
			return false;
		callers--;
	}
	return true;
}

bool moved_has_replaced(const struct frame *frame)
{
	return has_seen_move && !callers_agree(frame, 0, SIZE_MAX);
}

static bool search_in(struct search *search, const struct frame *frames, size_t depth)
{
	for (size_t i = depth; --i && depth - i <= FRAMES_SEARCHED;) {
		if (frame_row(&frames[i])->return_address == search->move->target &&
		    callers_agree(&frames[i], (int64_t)(search->move->stack - frames[i].stack),
				  search->callers)) {
			search->index = i;
			return true;
		}
	}
	return false;
}

// Many stacks are alike, and any of those will do. It stays parked, since it may be another's.
static bool search_parked(struct search *search, struct thread *thread)
{
	static uint32_t cursor;
	const struct parked_stack *first = NULL;
	for (unsigned tried = 0; tried < STACKS_SEARCHED; tried++) {
		struct parked_stack *parked = parking_next(&cursor);
		if (!parked || parked == first)
			return false;
		first = first ?: parked;
		if (!parked->is_running && search_in(search, parked->frames, parked->depth)) {
			coroutine_take_copy(thread, parked->frames, search->index + 1);
			return true;
		}
	}
	return false;
}

// A thread that waits for work still has the frames of the goroutine that it ran last.
static bool search_threads(struct search *search, struct thread *thread)
{
	if (threads_alive() == 1)
		return false;
	world_stop();
	for (uint32_t i = 0; i < session->slot_count; i++) {
		const struct slot *slot = threads[i]->slot;
		if (slot_depth(slot) && search_in(search, slot_frames(slot), slot_depth(slot))) {
			coroutine_take_copy(thread, slot_frames(slot), search->index + 1);
			return true;
		}
	}
	return false;
}

size_t moved_find(struct thread *thread, const struct move *move)
{
	struct frame *frames = slot_frames(thread->slot);
	size_t depth = slot_depth(thread->slot);
	struct search exact = { move, SIZE_MAX }, rough = { move, 1 };
	bool is_found = move->may_resume && has_seen_move &&
			(search_in(&exact, frames, depth) || search_parked(&exact, thread) ||
			 search_threads(&exact, thread));
	if (!is_found && (move->is_replaced || !search_in(&rough, frames, depth)))
		return 0;
	size_t index = is_found ? exact.index : rough.index;
	int64_t distance = (int64_t)(move->stack - frames[index].stack);
	frames_shift(frames, index + 1, distance);
	if (distance && !move->is_generated) {
		has_seen_move = true;
		probe_stack_moved();
	}
	return index;
}
