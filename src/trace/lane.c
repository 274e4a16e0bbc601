#include "trace/lane.h"

#define MOST_CARRIED_BLOCKS 16
#define NO_FRAME SIZE_MAX

static struct error *pass_to_builder(void *builder, const struct trace_event *event)
{
	builder_add(builder, event);
	return NULL;
}

struct lane *lane_new(struct lane_context *context, struct history *history,
		      struct trace_track track, uint64_t time)
{
	struct catalog *catalog = &context->archive.writer.source.catalog;
	uint64_t min_time = context->archive.config->min_time;
	struct lane *lane = allocate(1, sizeof(*lane));
	*lane = (struct lane){ context,
			       time,
			       .chunk_size = archive_chunk_size(&context->archive),
			       .filter = { min_time, pass_to_builder, &lane->builder },
			       .history = history,
			       .track = catalog->tracks.count };
	ARRAY_ADD(catalog->tracks, track);
	builder_init(&lane->builder, lane->track, time);
	history->users++;
	return lane;
}

static void emit(struct lane *lane, const struct trace_event *event)
{
	if (lane->filter.min_time)
		min_time_filter_add(&lane->filter, event);
	else
		builder_add(&lane->builder, event);
}

static struct trace_event event_of(const struct lane *lane, enum trace_event_kind kind,
				   const struct open_call *call)
{
	return (struct trace_event){ .kind = kind,
				     .flags = call->flags,
				     .function = call->function,
				     .time = lane->time,
				     .start = call->start,
				     .duration = lane->time - lane->overhead - call->origin };
}

static uint64_t ceiling(const struct lane *lane)
{
	return lane->frames.count ? lane->frames.items[lane->frames.count - 1].stack_address
				  : UINT64_MAX;
}

static void push_with(struct lane *lane, struct lane_frame frame, const uint8_t *arguments)
{
	frame.stack_address = MIN(frame.stack_address, ceiling(lane));
	frame.is_ordinary = frame.call.function && !frame.call.flags && frame.kind <= FRAME_INLINED;
	ARRAY_ADD(lane->frames, frame);
	if (frame.call.function) {
		struct trace_event entry = event_of(lane, TRACE_ENTER, &frame.call);
		entry.arguments = arguments;
		emit(lane, &entry);
	}
}

static void push(struct lane *lane, struct lane_frame frame)
{
	push_with(lane, frame, NULL);
}

static struct open_call new_call(const struct lane *lane, uint32_t function)
{
	return (struct open_call){ function, 0, lane->time, lane->time - lane->overhead };
}

static struct pending_results *results_for(const struct lane *lane, size_t frame)
{
	ARRAY_FOR_EACH(results, lane->results)
		if (results->frame == frame)
			return results;
	return NULL;
}

static const struct value_group *expected_results(const struct lane *lane, size_t frame)
{
	return sites_values(&lane->context->sites, lane->frames.items[frame].site).results;
}

static const uint8_t *results_of(const struct lane *lane, size_t frame)
{
	const struct value_group *expected = expected_results(lane, frame);
	const struct pending_results *results = results_for(lane, frame);
	if (results)
		return results->list.items;
	return expected ? expected->unreadable : NULL;
}

static void pop(struct lane *lane, uint32_t flags)
{
	const struct open_call *call = &lane->frames.items[--lane->frames.count].call;
	if (!call->function)
		return;
	struct trace_event exit = event_of(lane, TRACE_EXIT, call);
	exit.flags |= flags;
	exit.results = results_of(lane, lane->frames.count);
	emit(lane, &exit);
	if (lane->context->watch && !(exit.flags & (CALL_UNTIMED | CALL_UNFINISHED)))
		lane->context->watch(lane->context, lane, &exit);
}

static void pop_ended_blocks(struct lane *lane)
{
	while (lane->frames.count &&
	       lane->frames.items[lane->frames.count - 1].kind == FRAME_ENDED_BLOCK)
		pop(lane, 0);
}

// The frame was closed to get at one under it, and now goes on.
static void reopen(struct lane *lane, struct lane_frame frame)
{
	frame.call.flags |= CALL_UNCOUNTED;
	if (frame.kind >= FRAME_BLOCK)
		frame.stack_address = UINT64_MAX;
	push(lane, frame);
}

// How many frames lie at the stack address or above it.
static size_t count_from(const struct lane *lane, uint64_t stack_address)
{
	size_t count = lane->frames.count;
	while (count > 0 && lane->frames.items[count - 1].stack_address < stack_address)
		count--;
	return count;
}

static void unwind_to(struct lane *lane, size_t count)
{
	while (lane->frames.count > count)
		pop(lane, CALL_UNWOUND);
	pop_ended_blocks(lane);
}

// A call has just put its return address at the stack address.
static void unwind_for_call(struct lane *lane, uint64_t stack_address)
{
	unwind_to(lane, count_from(lane, stack_address + 1));
}

// Where the frames start that share the innermost machine frame, apart from its function's own.
static size_t first_inlined(const struct lane *lane)
{
	size_t index = lane->frames.count, limit = index - MIN(index, MOST_SEARCHED_FRAMES);
	while (index > limit && lane->frames.items[index - 1].kind > FRAME_TAIL)
		index--;
	return index;
}

static void enter_inlined(struct lane *lane, uint32_t site, uint32_t function,
			  uint64_t stack_address)
{
	// One site cannot be open twice in one machine frame, so an exception or a jump has left
	// the earlier call.
	for (size_t i = first_inlined(lane); i < lane->frames.count; i++)
		if (lane->frames.items[i].site == site &&
		    lane->frames.items[i].stack_address <= stack_address + STACK_SLACK)
			unwind_to(lane, i);
	push(lane, (struct lane_frame){ stack_address + STACK_SLACK, new_call(lane, function),
					FRAME_INLINED, site });
}

void lane_enter(struct lane *lane, uint32_t site, uint64_t stack_address, const uint8_t *arguments)
{
	struct site_meaning meaning = lane->context->sites.meanings.items[site];
	unwind_for_call(lane, stack_address - (meaning.action == ACTION_ENTER_TAIL));
	if (meaning.action == ACTION_ENTER_INLINED) {
		enter_inlined(lane, site, meaning.function, stack_address);
		return;
	}
	struct lane_frame top = lane->frames.count ? lane->frames.items[lane->frames.count - 1]
						   : (struct lane_frame){ 0 };
	bool is_part = meaning.action == ACTION_ENTER_PART;
	if (is_part && top.kind == FRAME_CALL && top.call.function == meaning.function) {
		push(lane, (struct lane_frame){ stack_address, .kind = FRAME_PART });
		return;
	}
	bool is_tail = meaning.action == ACTION_ENTER_TAIL && top.stack_address == stack_address;
	// Functions that jump to each other in a circle would otherwise nest without end.
	for (size_t i = lane->frames.count; is_tail && lane->frames.items[--i].kind == FRAME_TAIL;)
		while (lane->frames.count > i &&
		       lane->frames.items[i].call.function == meaning.function)
			pop(lane, 0);
	enum frame_kind own_kind = is_part ? FRAME_PART : FRAME_CALL;
	push_with(lane,
		  (struct lane_frame){ stack_address, new_call(lane, meaning.function),
				       is_tail ? FRAME_TAIL : own_kind, site },
		  arguments);
}

// Ends the call of that frame. Blocks that were begun in it go on.
static void return_from(struct lane *lane, size_t index)
{
	struct lane_frame carried[MOST_CARRIED_BLOCKS];
	size_t count = 0;
	uint64_t stack_address = lane->frames.items[index].stack_address;
	while (lane->frames.count > index + 1) {
		const struct lane_frame *top = &lane->frames.items[lane->frames.count - 1];
		bool is_own = top->stack_address == stack_address;
		if (is_own && top->kind == FRAME_BLOCK && count < MOST_CARRIED_BLOCKS) {
			carried[count++] = *top;
			pop(lane, CALL_UNTIMED);
		} else {
			pop(lane, is_own && top->kind == FRAME_TAIL ? 0 : CALL_UNWOUND);
		}
	}
	pop(lane, 0);
	pop_ended_blocks(lane);
	while (count > 0)
		reopen(lane, carried[--count]);
}

static size_t frame_at(const struct lane *lane, uint64_t stack_address)
{
	for (size_t i = count_from(lane, stack_address);
	     i-- > 0 && lane->frames.items[i].stack_address == stack_address;)
		if (lane->frames.items[i].kind <= FRAME_PART)
			return i;
	return NO_FRAME;
}

static size_t frame_of_function(const struct lane *lane, uint32_t function, uint64_t stack_address)
{
	const struct lane_frame *frames = lane->frames.items;
	size_t alive = count_from(lane, stack_address);
	// A jump to the exit hook shows the call's true stack address. The entry hook may have
	// shown a lower one.
	bool has_jumped = stack_address % 2 == 0;
	if (has_jumped && (!alive || frames[alive - 1].stack_address != stack_address))
		for (size_t i = alive; i < lane->frames.count; i++)
			if (frames[i].call.function == function)
				return i;
	for (size_t i = alive; i-- > alive - MIN(alive, MOST_SEARCHED_FRAMES);)
		if (frames[i].call.function == function)
			return i;
	return NO_FRAME;
}

struct bytes *lane_add_results(struct lane *lane, const struct value_group *group,
			       uint64_t stack_address)
{
	for (size_t i = count_from(lane, stack_address);
	     i-- > 0 && lane->frames.items[i].stack_address == stack_address;) {
		if (expected_results(lane, i) == group && !results_for(lane, i)) {
			ARRAY_ADD(lane->results, { i });
			return &lane->results.items[lane->results.count - 1].list;
		}
	}
	return NULL;
}

void lane_exit(struct lane *lane, const struct site_meaning *meaning, uint64_t stack_address)
{
	size_t index = meaning->action == ACTION_EXIT
			       ? frame_at(lane, stack_address)
			       : frame_of_function(lane, meaning->function, stack_address);
	if (index == NO_FRAME)
		unwind_to(lane, count_from(lane, stack_address));
	else
		return_from(lane, index);
	while (lane->results.count)
		bytes_free(&lane->results.items[--lane->results.count].list);
}

void lane_begin_block(struct lane *lane, enum frame_kind kind, uint32_t function,
		      uint64_t stack_address)
{
	unwind_for_call(lane, stack_address);
	bool is_recorded = lane->context->sites.rules.items[function].is_recorded;
	push(lane,
	     (struct lane_frame){ kind == FRAME_BLOCK ? UINT64_MAX : stack_address + STACK_SLACK,
				  new_call(lane, is_recorded ? function : 0), kind });
}

void lane_end_block(struct lane *lane, enum frame_kind kind, uint64_t stack_address)
{
	unwind_for_call(lane, stack_address);
	size_t count = lane->frames.count;
	size_t first = kind == FRAME_BLOCK ? count - MIN(count, MOST_SEARCHED_FRAMES)
					   : first_inlined(lane);
	for (size_t i = count; i-- > first;) {
		if (lane->frames.items[i].kind != kind)
			continue;
		if (kind == FRAME_SCOPED_BLOCK || i + 1 == count) {
			return_from(lane, i);
		} else {
			lane->frames.items[i].kind = FRAME_ENDED_BLOCK;
			lane->frames.items[i + 1].is_ordinary = false;
		}
		return;
	}
}

void lane_mark(struct lane *lane, const char *text, uint64_t stack_address)
{
	unwind_for_call(lane, stack_address);
	emit(lane, &(struct trace_event){ TRACE_MARK, .time = lane->time, .text = text });
}

void lane_pause(struct lane *lane, enum pause_kind kind, uint64_t until)
{
	if (until <= lane->time)
		return;
	if (lane->frames.count || kind == PAUSE_DROPPED || kind == PAUSE_TRANSLATING)
		emit(lane, &(struct trace_event){ TRACE_PAUSE, .time = lane->time,
						  .duration = until - lane->time, .pause = kind });
	lane->overhead += pause_is_overhead(kind) ? until - lane->time : 0;
	lane->time = until;
}

void lane_inherit(struct lane *lane, const frame_list *frames)
{
	ARRAY_FOR_EACH(frame, *frames) {
		struct lane_frame copy = *frame;
		copy.call = new_call(lane, frame->call.function);
		copy.call.flags = CALL_UNCOUNTED | CALL_UNTIMED;
		push(lane, copy);
	}
}

void lane_abandon_calls(struct lane *lane)
{
	while (lane->frames.count)
		pop(lane, CALL_UNFINISHED);
}

void lane_remove_function(struct lane *lane, uint32_t function)
{
	size_t first = 0;
	while (first < lane->frames.count && lane->frames.items[first].call.function != function)
		first++;
	frame_list closed = { 0 };
	while (lane->frames.count > first) {
		ARRAY_ADD(closed, lane->frames.items[lane->frames.count - 1]);
		pop(lane, CALL_UNTIMED);
	}
	while (closed.count-- > 0)
		if (closed.items[closed.count].call.function != function)
			reopen(lane, closed.items[closed.count]);
	free(closed.items);
}

void lane_cut(struct lane *lane)
{
	struct chunk_builder *builder = &lane->builder;
	min_time_filter_release(&lane->filter, lane->time);
	uint64_t end = lane->filter.held.count ? lane->filter.held.items[0].time : lane->time;
	if (builder_size(builder) || (builder->state.calls.count && end > builder->state.time))
		archive_add(&lane->context->archive, lane->history, builder_take(builder, end));
}

void lane_end(struct lane *lane)
{
	struct archive *archive = &lane->context->archive;
	lane_abandon_calls(lane);
	lane_cut(lane);
	archive_end_track(archive, lane->track);
	archive_release_history(archive, lane->history);
	builder_free(&lane->builder);
	min_time_filter_free(&lane->filter);
	free(lane->frames.items);
	free(lane->results.items);
	free(lane);
}
