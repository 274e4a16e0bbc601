#include "engine/stack/burial.h"

#include "engine/layout.h"
#include "engine/stack/frames.h"
#include "runtime/map.h"
#include "runtime/memory.h"

// A burial costs about as much as these many switches.
#define TURNS_BEFORE_BURIAL 8
// Each buried frame takes an arc.
#define MOST_BURIED 65536

// A return address that no call of the program pushes.
#define LID_KEY CACHE_CONSTANTS

static struct map buried_arcs; // (a frame's arc, the buried arc under it) to its buried arc.

void burial_forget_arcs(void)
{
	map_clear(&buried_arcs);
}

static uint32_t buried_arc(const struct frame *frame, uint32_t under)
{
	uint32_t row = map_get(&buried_arcs, frame_arc(frame), under);
	if (row)
		return row;
	struct arc arc = *frame_row(frame);
	arc.fragment = arc.position = arc.pending = 0;
	arc.inlined_in = under;
	row = cache_new_arc(arc);
	map_put(&buried_arcs, frame_arc(frame), under, row);
	return row;
}

static bool can_be_buried(const struct frame *frame)
{
	enum scope_kind kind = session->scopes[frame_row(frame)->callee].kind;
	return (kind == SCOPE_FUNCTION || kind == SCOPE_SKIPPED) && !frame_begins_stack(frame) &&
	       frame_calls(frame) == 1;
}

static size_t depth_to_bury(const struct burial *burial, const struct frame *frames)
{
	size_t depth = 0;
	for (size_t i = MAX(burial->depth, 1);
	     i < MIN(burial->lasting, MOST_BURIED) && can_be_buried(&frames[i]); i++)
		depth = frame_holds_stack(&frames[i]) ? i + 1 : depth;
	return depth;
}

void burial_end(struct burial *burial)
{
	if (burial->depth)
		block_free(burial->outermost, burial->depth * sizeof(*burial->outermost));
	*burial = (struct burial){ 0 };
}

static void bury(struct burial *burial, const struct frame *frames, size_t depth)
{
	burial_end(burial);
	burial->depth = depth;
	burial->highest_stack = MAX(frames[0].stack, frames[1].stack);
	burial->outermost = block_allocate(depth * sizeof(*burial->outermost));
	const struct frame *top = &frames[depth - 1];
	uint32_t arc = 0;
	for (const struct frame *frame = frames + 1; frame <= top; frame++) {
		arc = buried_arc(frame, arc);
		if (frame < top && !context_is_nested(frame_context(frame)))
			burial->outermost[burial->outermost_count++] =
				cache_call_record(arc)->idle_offset;
	}
	burial->frames[0] = frames[0];
	burial->frames[LID] = frames_make(arc, context_is_nested(frame_context(top)), top->stack);
	burial->frames[LID].key = LID_KEY;
	burial->frames[LID].is_checked = true;
}

// Returns how many of the frames the turn began with.
static size_t mark_new_frames(struct frame *frames, size_t depth)
{
	for (; depth && !frames[depth - 1].is_checked; depth--)
		frames[depth - 1].is_checked = true;
	return depth;
}

// To extend a burial is to make it anew, so a deep one waits longer for a few more frames.
void burial_note_turn(struct burial *burial, struct frame *frames, size_t depth)
{
	size_t lasting = mark_new_frames(frames, depth);
	burial->lasting = burial->turns ? MIN(burial->lasting, lasting) : lasting;
	size_t buried = MAX(burial->depth, FRAMES_UP_TO_LID);
	if (burial->lasting < buried + FEWEST_BURIED) {
		burial->turns = 0;
		return;
	}
	if (++burial->turns * (burial->lasting - buried) < TURNS_BEFORE_BURIAL * burial->lasting)
		return;
	burial->turns = 0;
	size_t wanted = depth_to_bury(burial, frames);
	if (wanted >= buried + FEWEST_BURIED && !cache_is_nearly_full())
		bury(burial, frames, wanted);
}
