#include "trace/burst.h"

#include "trace/watch.h"

#define LEAST_BURST 16

struct burst {
	struct lane_frame *top; // Just past the innermost frame, as are the next two.
	struct lane_frame *lowest, *highest;
	uint8_t *operations, *times;
	uint64_t time;
};

static inline uint64_t ceiling(const struct lane *lane, const struct lane_frame *top)
{
	return top > lane->frames.items ? top[-1].stack_address : UINT64_MAX;
}

static inline bool enter(const struct lane *lane, struct burst *burst, uint32_t site,
			 const struct site_meaning *meaning, uint64_t stack_address, uint64_t time)
{
	struct lane_frame *frame = burst->top;
	uint64_t limit = ceiling(lane, frame);
	if (UNLIKELY(stack_address >= limit || frame == lane->frames.items + lane->frames.capacity))
		return false;
	frame->kind = FRAME_CALL;
	if (meaning->action != ACTION_ENTER) {
		if (meaning->action != ACTION_ENTER_INLINED)
			return false;
		for (const struct lane_frame *host = frame;
		     host > lane->frames.items && (--host)->kind > FRAME_TAIL;)
			if (UNLIKELY(host->site == site || frame - host > MOST_SEARCHED_FRAMES))
				return false;
		stack_address = MIN(stack_address + STACK_SLACK, limit);
		frame->kind = FRAME_INLINED;
	}
	frame->stack_address = stack_address;
	frame->call.function = meaning->function;
	frame->call.flags = 0;
	frame->call.start = time;
	frame->call.origin = time - lane->overhead;
	frame->site = site;
	frame->is_ordinary = true;
	burst->top++;
	burst->highest = MAX(burst->highest, burst->top);
	return true;
}

static inline bool leave(const struct lane *lane, struct burst *burst,
			 const struct site_meaning *meaning, uint64_t stack_address, uint64_t time,
			 bool is_filtered)
{
	// The filter has heard of the calls that began before the burst.
	if (UNLIKELY(burst->top == (is_filtered ? burst->lowest : lane->frames.items)))
		return false;
	const struct lane_frame *frame = burst->top - 1;
	bool is_its_exit =
		meaning->action == ACTION_EXIT
			? frame->stack_address == stack_address && frame->kind <= FRAME_PART
			: frame->stack_address >= stack_address &&
				  frame->call.function == meaning->function;
	if (UNLIKELY(!is_its_exit || !frame->is_ordinary))
		return false;
	uint64_t duration = time - lane->overhead - frame->call.origin;
	if (is_filtered && duration >= lane->filter.min_time)
		return false;
	if (lane->context->watch &&
	    !watch_quietly(&lane->context->sites.rules.items[frame->call.function], duration))
		return false;
	burst->top--;
	burst->lowest = MIN(burst->lowest, burst->top);
	return true;
}

// Tells the builder, or the filter, of the calls that are still open.
static void settle(struct lane *lane, struct burst burst, bool is_filtered)
{
	struct chunk_builder *builder = &lane->builder;
	struct lane_frame *frames = lane->frames.items;
	if (!is_filtered) {
		size_t kept =
			builder->state.calls.count - (frames + lane->frames.count - burst.lowest);
		builder->state.time = burst.time;
		builder_commit(builder, burst.operations, burst.times, kept,
			       kept + (burst.highest - burst.lowest));
	}
	for (const struct lane_frame *frame = burst.lowest; frame < burst.top; frame++) {
		struct open_call call = frame->call;
		if (is_filtered) {
			min_time_filter_add(
				&lane->filter,
				&(struct trace_event){ TRACE_ENTER, .function = call.function,
						       .time = call.start, .start = call.start });
		} else {
			call.origin = call.start - builder->state.overhead;
			call.arguments = NULL;
			ARRAY_ADD(builder->state.calls, call);
		}
	}
	lane->frames.count = burst.top - frames;
	lane_advance(lane, burst.time);
}

static inline __attribute__((always_inline)) const struct raw_event *
take_events(struct lane *lane, const struct trace_clock clock, struct address_range around,
	    uint64_t until, const struct raw_event *event, const struct raw_event *end,
	    bool is_filtered)
{
	struct chunk_builder *builder = &lane->builder;
	const struct site_meaning *meanings = lane->context->sites.meanings.items;
	const size_t site_count = lane->context->sites.meanings.count;
	struct lane_frame *top = lane->frames.items + lane->frames.count;
	builder_reserve(builder, end - event);
	struct burst burst = { top,
			       top,
			       top,
			       builder->operations.items + builder->operations.count,
			       builder->times.items + builder->times.count,
			       lane->time };
	// Stores through the byte pointers could otherwise be to the lane.
	const struct lane fixed = *lane;
	for (; event < end && event->tag < site_count; event++) {
		const struct site_meaning *meaning = &meanings[event->tag];
		uint64_t time = MAX(clock_event_time(&clock, event), burst.time);
		uint64_t stack_address = event->value + meaning->frame_size;
		if (UNLIKELY(meaning->action <= ACTION_IGNORE)) {
			if (meaning->action == ACTION_IGNORE)
				continue;
			break;
		}
		if (UNLIKELY(time > until ||
			     stack_address - around.low >= around.high - around.low))
			break;
		uint32_t operation = OPERATION_EXIT;
		if (meaning->action < ACTION_EXIT) {
			if (!enter(&fixed, &burst, event->tag, meaning, stack_address, time))
				break;
			operation = meaning->function + FUNCTION_BIAS;
		} else if (!leave(&fixed, &burst, meaning, stack_address, time, is_filtered)) {
			// The translator also reports the exits of functions that are not recorded.
			if (meaning->action == ACTION_EXIT &&
			    stack_address < ceiling(&fixed, burst.top))
				continue;
			break;
		}
		if (!is_filtered) {
			burst.operations = put_number(burst.operations, operation);
			burst.times = put_number(burst.times, time - burst.time);
		}
		burst.time = time;
	}
	settle(lane, burst, is_filtered);
	return event;
}

// Setting out costs more than one event does, so a run of calls with values does not.
static bool may_take_first(const struct lane *lane, uint32_t tag)
{
	const struct sites *sites = &lane->context->sites;
	if (tag < FIRST_SITE || tag >= sites->meanings.count)
		return false;
	if (sites->meanings.items[tag].action == ACTION_ENTER_WITH_VALUES)
		return false;
	return sites->meanings.items[tag].action < ACTION_EXIT || !lane->frames.count ||
	       lane->frames.items[lane->frames.count - 1].is_ordinary;
}

const struct raw_event *burst_take(struct lane *lane, const struct trace_clock *clock,
				   struct address_range around, uint64_t until,
				   const struct raw_event *event, const struct raw_event *end)
{
	if (!lane->frames.items || event == end || !may_take_first(lane, event->tag))
		return event;
	// The builder makes room for all of them, and a quiet track should keep small buffers.
	end = event + MIN((size_t)(end - event), LEAST_BURST + lane->builder.times.capacity / 16);
	if (lane->filter.min_time)
		return take_events(lane, *clock, around, until, event, end, true);
	// Steps are counted from the builder's last event.
	if (lane->time != lane->builder.state.time)
		return event;
	return take_events(lane, *clock, around, until, event, end, false);
}
