// Nothing says where one of the program's stacks ends, so a transfer is recognised by the place of
// a frame's return address, by that address itself, and by the function that holds the target.
#include "engine/stack/transfer.h"

#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/stack/coroutine.h"
#include "engine/stack/frames.h"
#include "engine/stack/moved.h"
#include "engine/stack/parking.h"
#include "engine/stack/shortcut.h"
#include "engine/timeline_probe.h"

#define NOT_FOUND SIZE_MAX
#define FRAMES_WORTH_COMPACTING 256
#define MOST_SAVED_BY_SWITCH 256

// A stack pointer further than this under a frame is taken to be on another stack.
#define LARGEST_FRAME (64ul << 20)

struct transfer {
	struct thread *thread;
	struct frame *frames;
	struct code_address site, target;
	uint64_t stack;
	uint64_t return_stack; // Where a return address would have been.
	bool stack_loaded;
};

static enum scope_kind kind_of(const struct frame *frame)
{
	return session->scopes[frame_row(frame)->callee].kind;
}

uint32_t transfer_tail_callee(const struct thread *thread, const struct code_address *site,
			      const struct code_address *target)
{
	const struct frame *top = frames_top(thread);
	uint32_t callee = scope_for_call(frame_context(top), site->address, target);
	// Only for the dynamic linker does a stub push anything.
	if (site->flags & RANGE_PLT && kind_of(top) == SCOPE_SKIPPED &&
	    cpu_stack(&thread->cpu) < top->stack && session->scopes[callee].kind == SCOPE_FUNCTION)
		session->scopes[callee].kind = SCOPE_RESOLVER;
	return callee;
}

bool transfer_needs_engine(const struct thread *thread)
{
	const struct frame *top = frames_top(thread);
	uint64_t stack = cpu_stack(&thread->cpu);
	if (kind_of(top) == SCOPE_RESOLVER)
		return true;
	return stack > top->stack && frame_row(frames_innermost(thread))->caller &&
	       stack > frames_innermost(thread)->stack;
}

// Returns the arc of the tail call that the jump makes, or 0.
static uint32_t jump_within_stack(const struct transfer *transfer)
{
	struct thread *thread = transfer->thread;
	const struct frame *top = frames_top(thread);
	struct code_address site = transfer->site;
	// The resolver's cost ends here, and the function that it found is the stub's callee.
	if (kind_of(top) == SCOPE_RESOLVER && frame_row(top)->caller &&
	    kind_of(top - 1) == SCOPE_SKIPPED &&
	    jump_is_call(frame_context(top), &site, &transfer->target)) {
		site = code_address_of(frame_row(top)->site);
		frames_close_from(thread, top-- - transfer->frames);
	}
	uint32_t context = frame_context(top);
	if (!indirect_jump_is_call(context, &site, &transfer->target))
		return 0;
	uint32_t arc = frames_loose_arc(
		(struct arc){ .site = site.address,
			      .caller = context,
			      .callee = transfer_tail_callee(thread, &site, &transfer->target),
			      .site_object = site.object });
	frames_open(thread, arc);
	return arc;
}

// Closes the frames from the index up. Those that lie on another stack may be resumed later.
static void leave_frames(struct thread *thread, size_t index)
{
	struct frame *frames = slot_frames(thread->slot) + index;
	size_t count = slot_depth(thread->slot) - index;
	frames_close_from(thread, index);
	probe_frames_left(thread, frames, count);
	collection_note_left(thread, frames, count);
	parking_add_other_stack(frames, count);
}

// Whether going to the target can mean that the frame's call has ended.
static bool may_end(const struct transfer *transfer, const struct frame *frame)
{
	const struct arc *row = frame_row(frame);
	if (row->return_address == transfer->target.address)
		return true;
	if (!row->caller || transfer->target.is_entry)
		return false;
	struct code_address site = code_address_of(row->site);
	return may_share_function(&site, &transfer->target);
}

static size_t find_by_stack(const struct transfer *transfer)
{
	for (size_t i = slot_depth(transfer->thread->slot); i--;) {
		const struct frame *frame = &transfer->frames[i];
		if (frame->stack == transfer->return_stack && frame_holds_stack(frame) &&
		    may_end(transfer, frame))
			return i;
	}
	return NOT_FOUND;
}

static void resume(const struct transfer *transfer, struct parked_stack *parked)
{
	burial_end(&parked->burial);
	coroutine_switch(transfer->thread, parked, parked->depth);
	coroutine_dig_up(transfer->thread);
}

static size_t find_parked(const struct transfer *transfer)
{
	size_t index;
	struct parked_stack *parked = parking_find(transfer->return_stack, &index);
	if (!parked || !may_end(transfer, &parked->frames[index]))
		return NOT_FOUND;
	resume(transfer, parked);
	return index;
}

// A switch may go on inside the other stack's switching function, under its saved registers.
static bool resume_inside_top_frame(const struct transfer *transfer)
{
	if (!transfer->stack_loaded || transfer->target.is_entry || !transfer->target.function)
		return false;
	for (uint64_t saved = 0; saved <= MOST_SAVED_BY_SWITCH; saved += 8) {
		size_t index;
		struct parked_stack *parked = parking_find(transfer->stack + saved, &index);
		if (parked && index + 1 == parked->depth &&
		    session->scopes[frame_row(&parked->frames[index])->callee].address ==
			    transfer->target.function) {
			resume(transfer, parked);
			return true;
		}
	}
	return false;
}

static size_t find_moved(const struct transfer *transfer, bool is_replaced)
{
	struct move move = {
		.stack = transfer->return_stack,
		.target = transfer->target.address,
		.may_resume = transfer->stack_loaded && !transfer->target.is_entry,
		.is_replaced = is_replaced,
		.is_generated = !transfer->site.object,
	};
	return moved_find(transfer->thread, &move) ?: NOT_FOUND;
}

// Whether the target is in the code that made the frame at the index, and runs in `older`.
static bool goes_on_under(const struct transfer *transfer, size_t index, const struct frame *older)
{
	const struct frame *frame = &transfer->frames[index];
	const struct arc *row = frame_row(frame);
	if (!row->caller) {
		// A signal handler may be on any stack, and has no call site.
		struct code_address interrupted =
			code_address_of(session->scopes[frame_row(frame - 1)->callee].address);
		return older->stack - transfer->stack < LARGEST_FRAME &&
		       !transfer->target.is_entry &&
		       may_share_function(&interrupted, &transfer->target);
	}
	return transfer->stack - frame->stack - 1 < LARGEST_FRAME &&
	       (!transfer->stack_loaded || may_end(transfer, frame));
}

// The oldest frame that the stack pointer has passed, if the frame under it is still there.
static size_t find_passed(const struct transfer *transfer)
{
	size_t newer = NOT_FOUND;
	for (size_t i = slot_depth(transfer->thread->slot); i--;) {
		const struct frame *frame = &transfer->frames[i];
		if (!frame_holds_stack(frame))
			continue;
		if (newer != NOT_FOUND && frame->stack >= transfer->stack &&
		    goes_on_under(transfer, newer, frame))
			return newer;
		newer = i;
	}
	return NOT_FOUND;
}

static bool stays_in_frame(const struct transfer *transfer, const struct frame *own)
{
	if (!transfer->stack_loaded && !frame_row(own)->caller)
		return true;
	if (own->stack - transfer->stack >= LARGEST_FRAME)
		return false;
	return !transfer->stack_loaded || (!transfer->target.is_entry &&
					   may_share_function(&transfer->site, &transfer->target));
}

static void begin_stack(const struct transfer *transfer)
{
	frames_open_root(transfer->thread, scope_for_root(&transfer->target));
}

// Ends the call of a frame that is not a root.
static void end_call(struct transfer *transfer, size_t index)
{
	struct frame frame = transfer->frames[index];
	const struct arc *row = frame_row(&frame);
	leave_frames(transfer->thread, index);
	if (row->return_address == transfer->target.address)
		return;
	const struct frame *caller = frames_top(transfer->thread);
	bool can_repeat = kind_of(caller) == SCOPE_FUNCTION && frame_context(caller) == row->caller;
	transfer->site = code_address_of(row->site);
	struct shortcut shortcut = { jump_within_stack(transfer), may_end(transfer, &frame) };
	if (can_repeat)
		shortcut_add(frame_arc(&frame), transfer->target.address, shortcut);
}

// Returns whether the transfer stayed in the top frame.
static bool follow(struct transfer *transfer)
{
	size_t index = find_by_stack(transfer);
	if (index == NOT_FOUND)
		index = find_parked(transfer);
	if (index == NOT_FOUND || moved_has_replaced(&transfer->frames[index])) {
		size_t moved = find_moved(transfer, index != NOT_FOUND);
		index = moved == NOT_FOUND ? index : moved;
	}
	if (index == NOT_FOUND)
		index = find_passed(transfer);
	if (index != NOT_FOUND) {
		if (frame_row(&transfer->frames[index])->caller)
			end_call(transfer, index);
		else
			leave_frames(transfer->thread, index); // A jump out of a signal handler.
		return false;
	}
	if (resume_inside_top_frame(transfer))
		return false;
	if (stays_in_frame(transfer, frames_innermost(transfer->thread))) {
		jump_within_stack(transfer);
		// Should this be a switch within the switching function, its return will tell.
		transfer->thread->stack_loaded =
			transfer->stack_loaded && transfer->target.function;
		return true;
	}
	coroutine_park(transfer->thread);
	begin_stack(transfer);
	return false;
}

// Searches walk over tail calls, which must not pile up.
static bool needs_compacting(const struct thread *thread)
{
	return slot_depth(thread->slot) > 2 * thread->compacted_depth + FRAMES_WORTH_COMPACTING;
}

bool transfer_is_ordinary(const struct thread *thread, bool is_return)
{
	const struct frame *own = frames_innermost(thread);
	uint64_t stack = cpu_stack(&thread->cpu);
	return frame_row(own)->caller && !needs_compacting(thread) &&
	       (is_return || (frames_top(thread)->stack != stack && own->stack != stack));
}

static struct transfer begin(struct thread *thread, uint64_t site, uint64_t target, uint64_t popped)
{
	if (needs_compacting(thread))
		frames_compact(thread);
	struct transfer transfer = {
		.thread = thread,
		.frames = slot_frames(thread->slot),
		.site = code_address_of(site),
		.target = code_address_of(target),
		.stack = cpu_stack(&thread->cpu),
		.return_stack = cpu_stack(&thread->cpu) - popped - 8,
		.stack_loaded = thread->stack_loaded,
	};
	thread->pc = target;
	thread->stack_loaded = false;
	return transfer;
}

// Generated code may call by pushing a return address and jumping, as Java's interpreter does. Such
// a call was taken for a tail call. Returns whether the stack pointer has passed one, which then
// ends.
static bool end_calls_by_jump(const struct transfer *transfer)
{
	if (transfer->site.object || transfer->target.object)
		return false;
	const struct frame *own = frames_innermost(transfer->thread);
	for (const struct frame *frame = own + 1; frame <= frames_top(transfer->thread); frame++) {
		if (frame->stack < transfer->stack && transfer->stack <= own->stack &&
		    !frame_row(frame)->site_object) {
			leave_frames(transfer->thread, frame - transfer->frames);
			return true;
		}
	}
	return false;
}

bool transfer_jump(struct thread *thread, uint64_t site, uint64_t target)
{
	struct transfer transfer = begin(thread, site, target, 0);
	if (end_calls_by_jump(&transfer)) {
		jump_within_stack(&transfer);
		return false;
	}
	if (frames_top(thread)->stack != transfer.stack &&
	    frames_innermost(thread)->stack != transfer.stack)
		return follow(&transfer);
	jump_within_stack(&transfer);
	return true;
}

void transfer_return(struct thread *thread, uint64_t site, uint64_t target, uint64_t popped)
{
	struct transfer transfer = begin(thread, site, target, popped);
	const struct frame *own = frames_innermost(thread);
	size_t index = own - transfer.frames;
	bool is_root = !frame_row(own)->caller;
	// A root's return leads to a caller that was never seen, which is the root from now on.
	bool leaves_root = is_root && (transfer.stack_loaded ? transfer.return_stack == own->stack
							     : transfer.return_stack >= own->stack);
	size_t parked_index;
	if (leaves_root && (index || !parking_find(transfer.return_stack, &parked_index))) {
		struct frame root = *own;
		size_t depth = slot_depth(thread->slot);
		frames_close_from(thread, index);
		probe_frames_left(thread, own, depth - index);
		collection_note_left(thread, own + 1, depth - index - 1);
		begin_stack(&transfer);
		frames_top(thread)->key = root.key;
		if (index)
			frames_top(thread)->stack = root.stack;
	} else if (own->stack == transfer.return_stack && !is_root) {
		end_call(&transfer, index);
	} else if (!end_calls_by_jump(&transfer)) {
		follow(&transfer);
	}
}

void transfer_injected_call(struct thread *thread, uint64_t return_address, uint64_t target)
{
	struct transfer transfer = begin(thread, return_address, target, 0);
	uint32_t context = frame_context(frames_top(thread));
	frames_open(thread,
		    frames_loose_arc((struct arc){
			    .site = return_address,
			    .return_address = return_address,
			    .caller = context,
			    .callee = scope_for_call(context, return_address, &transfer.target),
			    .site_object = transfer.site.object }));
}

bool transfer_leave_handler(struct thread *thread, uint64_t stack)
{
	struct transfer transfer = { .thread = thread, .frames = slot_frames(thread->slot) };
	size_t index = slot_depth(thread->slot);
	while (--index && (transfer.frames[index].stack != stack ||
			   frame_row(&transfer.frames[index])->caller))
		;
	if (!index) {
		// The handler switched coroutines, and another has come back to end it.
		struct parked_stack *parked = parking_find(stack, &index);
		if (!parked || !index || frame_row(&parked->frames[index])->caller)
			return false;
		resume(&transfer, parked);
	}
	leave_frames(thread, index);
	return true;
}
