#include "engine/x86/unwinding.h"

#include "engine/cache/cache.h"
#include "engine/stack/frames.h"
#include "engine/x86/calls.h"
#include "engine/x86/guards.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/thunks.h"

#define FAILURE_SIZE 16

// r11 points to the top frame.
static struct operand field_of(size_t frames_above, int32_t field)
{
	return at_base(R11, field - (int32_t)frames_above * FRAME_SIZE);
}

static void emit_field_guard(struct operand field, uint32_t expected, const void *failure)
{
	emit_op(MOV32_LOAD, RCX, field);
	guard_emit_compare_ecx(expected);
	guard_emit_branch(failure);
}

// Runs of frames differ most at their lower ends.
static void emit_guards(const struct frame *frames, size_t count, const void *failure)
{
	emit_op(MOV_LOAD, RCX, field_of(count - 1, FRAME_STACK));
	emit_op(NOT_2, 2, in_register(RCX));				  // not rcx
	emit_op(LEA, RCX, (struct operand){ .base = RSP, .index = RCX }); // rcx = rsp - stack - 1
	guard_emit_compare(RCX, sizeof(uint64_t) - 1);
	guard_emit_branch(failure);
	for (size_t i = 0; i < count; i++) {
		emit_field_guard(field_of(count - 1 - i, FRAME_ARC), frames[i].arc, failure);
		// A merged frame has its number of calls here.
		emit_field_guard(field_of(count - 1 - i, FRAME_KEY), (uint32_t)frames[i].key,
				 failure);
	}
}

static void emit_close(const struct frame *frame, struct operand place)
{
	const struct arc *arc = frame_row(frame);
	probe_emit_frame_closed(place);
	if (arc->fragment)
		probe_emit_edge(arc->fragment, arc->position, 0, false);
	if (!context_is_nested(frame_context(frame)))
		emit_store_byte(calls_idle_flag(frame_context(frame)), true);
	calls_emit_marks(arc->inlined_in, true);
}

void unwinding_emit(const uint8_t *thunk, const struct frame *frames, size_t count)
{
	struct aside failure = cache_begin_cold_code(FAILURE_SIZE);
	emit_op(MOV_LOAD, R11, in_slot(SLOT_TARGET));
	thunk_emit_jump_to_next(thunk);
	emit_end_aside(failure);

	emit_op(MOV_STORE, R11, in_slot(SLOT_TARGET));
	emit_op(MOV_LOAD, R11, in_slot(SLOT_TOP));
	emit_guards(frames, count, failure.start);
	emit_op(LEA, RCX, field_of(count, 0));
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TOP));
	for (size_t i = count; i--;)
		emit_close(&frames[i], field_of(count - 1 - i, 0));
}
