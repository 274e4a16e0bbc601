// Sums a chunk's events. Every call of a trace passes through here once, while it is recorded.
#include "timeline/catalog.h"
#include "timeline/summary.h"

#define LONG_NUMBER TIME_LIMIT

// A part's kind and size, an entry's four numbers, and the size of its values, if all are short.
#define LONGEST_VALUED_HEAD 10

// What the open call at one depth adds to.
struct level {
	uint32_t node, timing;
	// The last span in the outline's row. It takes the calls that end up to `span_limit`.
	struct span *span;
	uint64_t span_limit;
};

struct summing {
	struct summary *summary;
	struct outline *outline;
	struct chunk_cursor *cursor;
	uint64_t until;
	uint64_t booked; // The time up to which cost is booked.
	size_t depth;
	// The first is for no call. Those past the depth keep their spans.
	ARRAY_OF(struct level) levels;
	struct span unused_span;
};

static struct summary_node *current_node(const struct summing *summing)
{
	return summing->depth
		       ? &summing->summary->nodes.items[summing->levels.items[summing->depth].node]
		       : NULL;
}

static void book(struct summing *summing, uint64_t time)
{
	if (summing->depth && time > summing->booked)
		current_node(summing)->self += time - summing->booked;
	summing->booked = MAX(summing->booked, time);
}

static void enter(struct summing *summing, uint32_t function, bool counts)
{
	uint32_t node = summary_child(summing->summary, summing->levels.items[summing->depth].node,
				      function);
	if (++summing->depth == summing->levels.count)
		ARRAY_ADD(summing->levels, { .span = &summing->unused_span });
	summing->levels.items[summing->depth].node = node;
	summing->levels.items[summing->depth].timing = current_node(summing)->timing;
	current_node(summing)->calls += counts;
}

static void leave(struct summing *summing, const struct trace_event *exit)
{
	struct level *level = &summing->levels.items[summing->depth--];
	if (!(exit->flags & CALL_UNTIMED))
		durations_add(&summing->summary->timings.items[level->timing].durations,
			      call_of_exit(exit, summing->cursor->header.track));
	struct span *span = summing->outline ? outline_add_event(summing->outline, exit) : NULL;
	level->span = span ?: &summing->unused_span;
	level->span_limit = span ? span->start + summing->outline->resolution : UINT64_MAX;
}

static void add_pause(struct summing *summing, const struct trace_event *pause)
{
	uint64_t length = MIN(pause->duration, summing->until - pause->time);
	struct summary_node *node = current_node(summing);
	summing->summary->paused[pause->pause] += length;
	if (node && pause_is_cost(pause->pause)) {
		node->self += length;
		*(pause->pause == PAUSE_BLOCKED ? &node->blocked : &node->preempted) += length;
	}
	summing->booked = pause->time + pause->duration;
}

static void add_event(struct summing *summing, const struct trace_event *event)
{
	book(summing, event->time);
	if (event->kind == TRACE_ENTER)
		enter(summing, event->function, !(event->flags & CALL_UNCOUNTED));
	else if (event->kind == TRACE_EXIT)
		leave(summing, event);
	else if (summing->outline)
		outline_add_event(summing->outline, event);
	if (event->kind == TRACE_PAUSE)
		add_pause(summing, event);
}

// Reads a number of one or two bytes, which must be there. A longer one gives LONG_NUMBER.
static inline uint64_t read_short_number(const uint8_t **at)
{
	uint64_t number = *(*at)++;
	if (!UNLIKELY(number >= 0x80))
		return number;
	return **at < 0x80 ? number - 0x80 + ((uint64_t) * (*at)++ << 7) : LONG_NUMBER;
}

// An entry or an exit that needs a part only for its values.
struct valued_operation {
	uint64_t operation; // The one for the same event without them; or OPERATION_EXTENDED.
	const uint8_t *values, *end;
};

static inline struct valued_operation read_valued_operation(const uint8_t *at, const uint8_t *end)
{
	const struct valued_operation other = { OPERATION_EXTENDED };
	if (end - at < LONGEST_VALUED_HEAD)
		return other;
	uint64_t kind = *at++, size = read_short_number(&at), operation = OPERATION_EXIT;
	if (kind > TRACE_EXIT || size > (size_t)(end - at))
		return other;
	end = at + size;
	if (kind == TRACE_ENTER) {
		uint64_t function = read_short_number(&at);
		if (function == LONG_NUMBER || at[0] || at[1])
			return other;
		operation = function + FUNCTION_BIAS;
		at += 2;
	}
	const uint8_t *values = at + 1;
	if (*at++)
		return other;
	size = read_short_number(&at);
	return at <= end && size == (size_t)(end - at)
		       ? (struct valued_operation){ operation, values, end }
		       : other;
}

// Returns false, with nothing done, if the call is in any way new or remarkable.
static inline bool add_ordinary_call(struct durations *durations, const struct level *level,
				     const struct open_call *call, uint64_t time, uint64_t duration)
{
	struct span *span = level->span;
	struct histogram *histogram = &durations->histogram;
	uint32_t index = histogram_bucket(duration) - histogram->first;
	if (UNLIKELY(call->flags || index >= histogram->length || duration >= durations->bar ||
		     duration < histogram->least || time > level->span_limit ||
		     duration > span->longest.duration))
		return false;
	histogram->buckets[index]++;
	histogram->count++;
	span->end = time;
	span->count++;
	span->busy += time - call->start;
	return true;
}

// Does the work of cursor_next() and add_event() for as long as events are ordinary. It makes no
// call, so that its state stays in registers. The last parameter is a constant.
static inline __attribute__((always_inline)) void add_ordinary_events(struct summing *summing,
								      bool has_values)
{
	struct chunk_cursor *cursor = summing->cursor;
	const struct summary summary = *summing->summary;
	const uint8_t *operations = cursor->operations.at, *times = cursor->times.at;
	const uint64_t until = MIN(summing->until, cursor->header.end),
		       overhead = cursor->state.overhead;
	struct level *const outermost = summing->levels.items, *level = outermost + summing->depth;
	const struct level *innermost =
		outermost + MIN(summing->levels.count - 1, cursor->state.calls.capacity);
	struct open_call *next_call = cursor->state.calls.items + summing->depth;
	uint64_t time = cursor->state.time;

	// Both streams have two bytes for each event that starts before this.
	const uint8_t *limit =
		operations +
		MIN(cursor->operations.end - operations, cursor->times.end - times) / 2;
	while (operations < limit) {
		const uint8_t *next_operation = operations, *next_time = times, *values = NULL;
		uint64_t operation = read_short_number(&next_operation),
			 step = read_short_number(&next_time);
		uint64_t now = time + step;
		uint32_t node = level->node;
		if (UNLIKELY(now > until))
			break;
		if (has_values && operation == OPERATION_EXTENDED) {
			struct valued_operation valued =
				read_valued_operation(next_operation, cursor->operations.end);
			operation = valued.operation;
			values = valued.values;
			next_operation = valued.end;
		}
		if (operation == OPERATION_EXIT) {
			if (UNLIKELY(level == outermost) ||
			    !add_ordinary_call(&summary.timings.items[level->timing].durations,
					       level, next_call - 1, now,
					       now - overhead - next_call[-1].origin))
				break;
			level--;
			next_call--;
		} else {
			// OPERATION_EXTENDED gives 0, and LONG_NUMBER -1.
			uint32_t function = operation - FUNCTION_BIAS;
			if (UNLIKELY((int32_t)function <= 0) || UNLIKELY(level == innermost))
				break;
			const struct summary_slot *slot =
				summary_slot(&summary, summary_key(node, function));
			if (UNLIKELY(!slot->key))
				break;
			summary.nodes.items[slot->index].calls++;
			*next_call++ =
				(struct open_call){ function, 0, now, now - overhead, values };
			level++;
			level->node = slot->index;
			level->timing = slot->timing;
		}
		if (node != NO_NODE)
			summary.nodes.items[node].self += step;
		time = now;
		operations = next_operation;
		times = next_time;
	}
	cursor->operations.at = operations;
	cursor->times.at = times;
	cursor->state.time = summing->booked = time;
	cursor->state.calls.count = summing->depth = level - outermost;
}

static __attribute__((noinline)) void add_plain_events(struct summing *summing)
{
	add_ordinary_events(summing, false);
}

static __attribute__((noinline)) void add_events_with_values(struct summing *summing)
{
	add_ordinary_events(summing, true);
}

void summary_add_chunk(struct summary *summary, struct chunk_cursor *cursor, struct window window,
		       struct outline *outline)
{
	struct summing summing = { summary, outline, cursor, window.to,
				   MAX(window.from, cursor->header.start) };
	struct trace_event event;
	bool starts_inside = window.from > cursor->header.start;
	bool starts_paused = cursor_seek(cursor, window.from, &event);
	summing.unused_span.longest.duration = UINT64_MAX;
	ARRAY_ADD(summing.levels, { NO_NODE });
	ARRAY_FOR_EACH(call, cursor->state.calls) {
		bool counts = starts_inside && !(call->flags & CALL_UNCOUNTED);
		enter(&summing, call->function, counts);
		summary->crossing_calls += counts;
	}
	if (starts_paused)
		add_pause(&summing, &event);
	for (bool has_values = false; cursor_next(cursor, window.to, &event);) {
		add_event(&summing, &event);
		has_values |= event.arguments || event.results;
		if (summing.levels.count > 1 && summing.booked == cursor->state.time)
			(has_values ? add_events_with_values : add_plain_events)(&summing);
	}
	book(&summing, MIN(window.to, cursor->header.end));
	free(summing.levels.items);
}
