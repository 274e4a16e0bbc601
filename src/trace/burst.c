#include "trace/burst.h"

#include "trace/value_records.h"
#include "trace/watch.h"

#define LEAST_BURST 16

struct burst {
	struct lane_frame *top; // Just past the innermost frame, as are the next two.
	struct lane_frame *lowest, *highest;
	const struct lane_frame *end_of_room;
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
	if (UNLIKELY(stack_address >= limit || frame == burst->end_of_room))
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
	    !watch_count_call(&lane->context->sites.rules.items[frame->call.function], duration))
		return false;
	burst->top--;
	burst->lowest = MIN(burst->lowest, burst->top);
	return true;
}

// Tells the builder, or the filter, of the calls that are still open.
static void settle(const struct traced_thread *thread, struct burst burst)
{
	struct lane *lane = thread->lane;
	struct chunk_builder *builder = &lane->builder;
	struct lane_frame *frames = lane->frames.items;
	const struct sites *sites = &lane->context->sites;
	if (!lane->filter.min_time) {
		size_t kept =
			builder->state.calls.count - (frames + lane->frames.count - burst.lowest);
		builder->state.time = burst.time;
		builder_commit(builder, burst.operations, burst.times, kept,
			       kept + (burst.highest - burst.lowest));
	}
	for (const struct lane_frame *frame = burst.lowest; frame < burst.top; frame++) {
		const struct value_group *group = sites_values(sites, frame->site).group;
		CLEANUP(bytes_free) struct bytes arguments = { 0 };
		if (group)
			value_records_encode(group, frame->records, &sites->modules,
					     thread->process->number, &arguments);
		uint32_t function = frame->call.function;
		uint64_t start = frame->call.start;
		if (lane->filter.min_time)
			min_time_filter_add(&lane->filter,
					    &(struct trace_event){ TRACE_ENTER,
								   .function = function,
								   .time = start, .start = start,
								   .arguments = arguments.items });
		else
			builder_open_call(builder,
					  (struct open_call){ function, 0, start,
							      start - builder->state.overhead,
							      arguments.items });
	}
	lane->frames.count = burst.top - frames;
	lane_advance(lane, burst.time);
}

// Takes and returns the end of the operations, which may move. It leaves room for the events to
// come.
static inline uint8_t *put_with_values(const struct traced_thread *thread, const uint8_t *end,
				       uint32_t operation, const struct value_group *group,
				       const struct raw_event *records, size_t events_to_come)
{
	struct lane *lane = thread->lane;
	struct bytes *operations = &lane->builder.operations;
	operations->count = end - operations->items;
	size_t part = builder_begin_values(&lane->builder, operation);
	value_records_encode(group, records, &lane->context->sites.modules, thread->process->number,
			     operations);
	bytes_end_sized(operations, part);
	return bytes_reserve(operations, events_to_come * MOST_NUMBER_SIZE);
}

// The values that must come just before an entry at the site, or before the exit of the top frame.
static inline const struct value_group *
expected_values(const struct lane *lane, const struct burst *burst, uint32_t site, bool is_entry)
{
	const struct sites *sites = &lane->context->sites;
	if (is_entry)
		return sites_values(sites, site).group;
	return burst->top > lane->frames.items ? sites_values(sites, burst->top[-1].site).results
					       : NULL;
}

// The last two parameters are constants, so that a run pays only for the options that it has.
static inline __attribute__((always_inline)) const struct raw_event *
take_events(const struct traced_thread *thread, uint64_t until, const struct raw_event *next,
	    const struct raw_event *end, bool is_filtered, bool has_values)
{
	struct chunk_builder *builder = &thread->lane->builder;
	builder_reserve(builder, end - next);
	// Stores through the byte pointers could otherwise be to any of these.
	const struct lane lane = *thread->lane;
	const struct trace_clock clock = thread->recording->clock;
	const struct address_range around = thread->around;
	const struct site_meaning *meanings = lane.context->sites.meanings.items;
	const size_t site_count = lane.context->sites.meanings.count;

	struct lane_frame *top = lane.frames.items + lane.frames.count;
	struct burst burst = { top,
			       top,
			       top,
			       lane.frames.items + lane.frames.capacity,
			       builder->operations.items + builder->operations.count,
			       builder->times.items + builder->times.count,
			       lane.time };
	for (const struct raw_event *event; (event = next) < end; next = event + 1) {
		__builtin_prefetch((const char *)event + PREFETCH_DISTANCE);
		const struct value_group *group = NULL;
		if (has_values && event->tag == RECORD_VALUE) {
			group = sites_values(&lane.context->sites, value_record_site(event)).group;
			event = group ? value_records_skip(group, event, end - 1) : NULL;
			if (UNLIKELY(!event))
				break;
		}
		uint32_t site = event->tag;
		if (UNLIKELY(site >= site_count))
			break;
		const struct site_meaning *meaning = &meanings[site];
		uint64_t time = MAX(clock_event_time(&clock, event), burst.time);
		uint64_t stack_address = (uint64_t)event->value + meaning->frame_size;
		if (UNLIKELY(meaning->action <= ACTION_IGNORE)) {
			if (meaning->action == ACTION_IGNORE && !group)
				continue;
			break;
		}
		if (UNLIKELY(time > until ||
			     stack_address - around.low >= around.high - around.low))
			break;
		bool is_entry = meaning->action < ACTION_EXIT;
		bool has_its_values =
			!has_values || group == expected_values(&lane, &burst, site, is_entry);
		uint32_t operation = OPERATION_EXIT;
		if (is_entry) {
			if (!has_its_values ||
			    !enter(&lane, &burst, site, meaning, stack_address, time))
				break;
			if (has_values)
				burst.top[-1].records = next;
			operation = meaning->function + FUNCTION_BIAS;
		} else if (!has_its_values ||
			   !leave(&lane, &burst, meaning, stack_address, time, is_filtered)) {
			// The translator also reports the exits of functions that are not recorded.
			if (meaning->action == ACTION_EXIT && !group &&
			    stack_address < ceiling(&lane, burst.top))
				continue;
			break;
		}
		if (!is_filtered) {
			burst.operations =
				group ? put_with_values(thread, burst.operations, operation, group,
							next, end - event)
				      : put_number(burst.operations, operation);
			burst.times = put_number(burst.times, time - burst.time);
		}
		burst.time = time;
	}
	settle(thread, burst);
	return next;
}

// Setting out costs more than one event does.
static bool may_take_first(const struct lane *lane, uint32_t tag)
{
	const struct sites *sites = &lane->context->sites;
	if (tag < FIRST_SITE || tag >= sites->meanings.count)
		return tag == RECORD_VALUE;
	return sites->meanings.items[tag].action < ACTION_EXIT || !lane->frames.count ||
	       lane->frames.items[lane->frames.count - 1].is_ordinary;
}

const struct raw_event *burst_take(const struct traced_thread *thread, uint64_t until,
				   const struct raw_event *event, const struct raw_event *end)
{
	const struct lane *lane = thread->lane;
	if (!lane->frames.items || event == end || !may_take_first(lane, event->tag))
		return event;
	// The builder makes room for all of them, and a quiet track should keep small buffers.
	end = event + MIN((size_t)(end - event), LEAST_BURST + lane->builder.times.capacity / 16);
	bool has_values = lane->context->sites.values.count;
	if (lane->filter.min_time)
		return has_values ? take_events(thread, until, event, end, true, true)
				  : take_events(thread, until, event, end, true, false);
	// Steps are counted from the builder's last event.
	if (lane->time != lane->builder.state.time)
		return event;
	return has_values ? take_events(thread, until, event, end, false, true)
			  : take_events(thread, until, event, end, false, false);
}
