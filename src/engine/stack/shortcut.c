#include "engine/stack/shortcut.h"

#include "engine/cache/cache.h"
#include "engine/cache/link.h"
#include "engine/cache/promotion.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/stack/coroutine.h"
#include "engine/stack/frames.h"
#include "engine/stack/inlined.h"
#include "engine/stack/moved.h"
#include "engine/stack/transfer.h"
#include "engine/world.h"
#include "runtime/map.h"

#include <string.h>

// A shortcut in the map.
#define IS_KNOWN 1
#define MAY_UNWIND 2
#define TAIL_ARC_SHIFT 2

#define RECENT_HEADS 256

struct recent_head {
	uint64_t address;
	uint32_t context, fragment;
};

static struct map shortcuts; // By target and arc.
static struct recent_head recent_heads[RECENT_HEADS];
static bool has_recent_heads;

void shortcut_add(uint32_t arc, uint64_t target, struct shortcut shortcut)
{
	map_put(&shortcuts, target, arc,
		shortcut.tail_arc << TAIL_ARC_SHIFT | shortcut.may_unwind * MAY_UNWIND | IS_KNOWN);
}

void shortcut_forget(void)
{
	map_clear(&shortcuts);
	if (has_recent_heads)
		memset(recent_heads, 0, sizeof(recent_heads));
	has_recent_heads = false;
}

static bool find(const struct frame *frame, uint64_t target, struct shortcut *out)
{
	const struct arc *row = frame_row(frame);
	uint32_t value = row->return_address == target
				 ? IS_KNOWN | MAY_UNWIND
				 : map_get(&shortcuts, target, frame_arc(frame));
	*out = (struct shortcut){ value >> TAIL_ARC_SHIFT, value & MAY_UNWIND };
	return value;
}

// What there is among some frames.
enum feature {
	HAS_INLINED_CALL = 1,
	HAS_OTHER_STACK = 2,
	HAS_REGION = 4,
};

static unsigned features_among(const struct frame *frames, size_t count)
{
	unsigned features = 0;
	for (const struct frame *frame = frames; frame < frames + count; frame++)
		features |= (frame_row(frame)->inlined_in ? HAS_INLINED_CALL : 0) |
			    (frame_row(frame)->switches_stack ? HAS_OTHER_STACK : 0) |
			    (frame_may_be_region(frame) ? HAS_REGION : 0);
	return features;
}

// The frame whose return address lies at the place, or else the oldest that lies under it, or NULL.
static struct frame *find_own(const struct thread *thread, uint64_t stack)
{
	struct frame *passed = NULL, *bottom = slot_frames(thread->slot);
	for (struct frame *frame = frames_top(thread); frame >= bottom; frame--) {
		if (frame->stack > stack || !frame_holds_stack(frame))
			continue;
		if (frame->stack == stack)
			return frame;
		passed = frame;
	}
	return passed;
}

// An obstacle is an inlined call under the frame, which only the long way gives a frame of its own.
// The second tier hears of it, so that it need not stay in the way. Returns whether there is one.
static bool report_obstacle(const struct frame *frame)
{
	if (frame->is_checked || !frame_row(frame)->inlined_in)
		return false;
	promotion_note_obstacle(frame_row(frame)->inlined_in);
	return true;
}

static bool report_all_obstacles(const struct thread *thread)
{
	bool found = false;
	const struct frame *bottom = slot_frames(thread->slot);
	for (const struct frame *frame = frames_top(thread); frame > bottom && !frame->is_checked;
	     frame--)
		found |= report_obstacle(frame);
	return found;
}

// How a call has ended.
struct ending {
	struct shortcut shortcut;
	size_t unwound; // How many frames were closed, if that was all.
	bool has_switched;
};

static bool unwind(struct thread *thread, struct frame *frame, bool is_return,
		   struct ending *ending)
{
	if (report_obstacle(frame) || !find(frame, thread->slot->target, &ending->shortcut) ||
	    !(ending->shortcut.may_unwind || (is_return && frame == frames_innermost(thread))))
		return false;
	size_t count = frames_top(thread) + 1 - frame;
	unsigned features = features_among(frame, count);
	if (features & HAS_REGION || (features & HAS_OTHER_STACK &&
				      (report_all_obstacles(thread) || moved_has_replaced(frame))))
		return false;
	frames_close_from(thread, frame - slot_frames(thread->slot));
	for (size_t i = 1; features & HAS_INLINED_CALL && i < count; i++)
		inlined_clear_marks(thread, frame_row(&frame[i])->inlined_in);
	if (features & HAS_OTHER_STACK)
		parking_add_other_stack(frame, count);
	else
		ending->unwound = count;
	return true;
}

static bool resume(struct thread *thread, struct parked_stack *parked, size_t index,
		   struct ending *ending)
{
	struct frame *frame = &parked->frames[index];
	size_t count = parked->depth - index;
	unsigned features = features_among(frame, count);
	if (index < parked->burial.depth || !find(frame, thread->slot->target, &ending->shortcut) ||
	    !ending->shortcut.may_unwind || features & HAS_REGION || report_all_obstacles(thread) ||
	    moved_has_replaced(frame))
		return false;
	coroutine_switch(thread, parked, index);
	ending->has_switched = true;
	if (features & HAS_OTHER_STACK)
		parking_add_other_stack(frame, count);
	return true;
}

// Ends the call whose return address lies at the place, if there is a shortcut for that.
static bool end_call(struct thread *thread, uint64_t stack, bool is_return, struct ending *ending)
{
	if (!transfer_is_ordinary(thread, is_return) ||
	    (thread->coroutine && burial_may_hold(&thread->coroutine->burial, stack)))
		return false;
	struct frame *frame = find_own(thread, stack);
	if (frame && frame->stack == stack)
		return unwind(thread, frame, is_return, ending);
	size_t index;
	struct parked_stack *parked = parking_find(stack, &index);
	if (parked)
		return resume(thread, parked, index, ending);
	if (frame)
		report_obstacle(frame);
	return false;
}

// Returns 0 if there is none yet.
static uint32_t find_head(uint64_t address, uint32_t context)
{
	struct recent_head *recent = &recent_heads[address % RECENT_HEADS];
	if (recent->address != address || recent->context != context ||
	    translations[recent->fragment].dead) {
		uint32_t fragment = cache_find(address, &(struct version){ context });
		if (!translations[fragment].is_head)
			return 0;
		*recent = (struct recent_head){ address, context, fragment };
		has_recent_heads = true;
	}
	return recent->fragment;
}

// The site may be worth code of its own for what it has just done.
static void note_shortcut(const struct thread *thread, const struct ending *ending, uint32_t head)
{
	uint32_t site = thread->slot->jump_site;
	if (ending->has_switched && exits[site].kind == EXIT_RETURN)
		link_switching_return(site);
	else if (head && ending->unwound && !ending->shortcut.tail_arc &&
		 exits[site].kind == EXIT_SWITCH)
		link_unwinding(site, frames_top(thread) + 1, ending->unwound, head);
}

static const void *take(struct thread *thread, bool is_return)
{
	struct slot *slot = thread->slot;
	uint64_t stack = cpu_stack(&thread->cpu) - !is_return * sizeof(uint64_t);
	struct ending ending = { .has_switched =
					 coroutine_switch_as_before(thread, stack, slot->target) };
	if (!ending.has_switched && !end_call(thread, stack, is_return, &ending))
		return NULL;
	cpu_set_stack(&thread->cpu, stack + sizeof(uint64_t));
	if (ending.shortcut.tail_arc)
		frames_open(thread, ending.shortcut.tail_arc);
	thread->probed_address = 0;
	uint32_t head = find_head(slot->target, frame_context(frames_top(thread)));
	note_shortcut(thread, &ending, head);
	if (head && !translations[head].dead && !slot->attention)
		return translations[head].code;
	thread->pc = slot->target;
	thread->stack_loaded = false;
	slot->fragment = 0;
	slot->exit = EXIT_RECHECK;
	return NULL;
}

static bool may_end_call(const struct thread *thread, const struct exit *exit)
{
	if (exit->kind == EXIT_HASHED_JUMP)
		return !session->fragments[exit->fragment].inlined && transfer_needs_engine(thread);
	return exit->kind == EXIT_SWITCH || (exit->kind == EXIT_RETURN && !exit->target);
}

const void *shortcut_take(struct thread *thread)
{
	const struct exit *exit = &exits[thread->slot->jump_site];
	bool is_return = exit->kind == EXIT_RETURN;
	if (!session->settings.hot_calls || mode_traces() || !may_end_call(thread, exit))
		return NULL;
	if (session->slot_count == 1)
		return take(thread, is_return);
	if (!world_try_lock())
		return NULL;
	const void *code = take(thread, is_return);
	world_unlock();
	return code;
}
