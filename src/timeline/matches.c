#include "timeline/matches.h"

#include "timeline/queries.h"

#include <string.h>

struct presence {
	bool is_open; // At any time.
	uint64_t ended_calls;
};

static struct presence presence_in(const struct summary *summary, const bool *is_sought)
{
	struct presence presence = { 0 };
	ARRAY_FOR_EACH(timing, summary->timings) {
		if (is_sought[timing->function]) {
			presence.is_open = true;
			presence.ended_calls += timing->durations.histogram.count;
		}
	}
	return presence;
}

static struct error *presence_under(struct search *search, const struct index_node *node,
				    const bool *is_sought, struct presence *out)
{
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = add_node_summary(search, node, &summary);
	*out = presence_in(&summary, is_sought);
	return error;
}

struct error *matches_count(const struct timeline *timeline, uint32_t track, const bool *is_sought,
			    uint64_t *count)
{
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = timeline_sum(timeline, track, WHOLE_TRACE, &summary);
	*count += presence_in(&summary, is_sought).ended_calls;
	return error;
}

struct marking {
	const bool *is_sought;
	uint32_t columns;
	bool *is_marked;
};

static uint32_t column_at(const struct search *search, uint64_t time)
{
	const struct marking *marking = search->context;
	struct window window = search->window;
	uint64_t distance = MIN(MAX(time, window.from), window.to) - window.from;
	return (unsigned __int128)distance * marking->columns / (window.to - window.from + 1);
}

static void mark(const struct search *search, uint64_t start, uint64_t end)
{
	const struct marking *marking = search->context;
	uint32_t first = column_at(search, start);
	if (end >= search->window.from)
		memset(marking->is_marked + first, true, column_at(search, end) - first + 1);
}

static bool has_unmarked(const struct search *search, uint64_t start, uint64_t end)
{
	const struct marking *marking = search->context;
	uint32_t first = column_at(search, start);
	return memchr(marking->is_marked + first, false, column_at(search, end) - first + 1);
}

// One match is enough to mark all of such a stretch.
static bool is_narrow(const struct search *search, uint64_t start, uint64_t end)
{
	const struct marking *marking = search->context;
	struct window window = search->window;
	return start >= window.from && end <= window.to &&
	       end - start < (window.to - window.from) / marking->columns;
}

static bool marking_wants(const struct search *search, const struct stretch *stretch)
{
	return stretch_touches(stretch, search->window) &&
	       has_unmarked(search, stretch->start, stretch->end);
}

static struct error *mark_node(struct search *search, const struct stretch *stretch,
			       const struct index_node *node, bool *is_done)
{
	const struct marking *marking = search->context;
	struct presence presence;
	struct error *error = presence_under(search, node, marking->is_sought, &presence);
	*is_done = !presence.is_open || is_narrow(search, stretch->start, stretch->end);
	if (presence.is_open && *is_done)
		mark(search, stretch->start, stretch->end);
	return error;
}

static struct error *mark_chunk(struct search *search, struct chunk_cursor *cursor)
{
	const struct marking *marking = search->context;
	uint64_t since = cursor->header.start, end = MIN(cursor->header.end, search->window.to);
	size_t open = 0;
	bool is_whole = is_narrow(search, since, cursor->header.end);
	for (size_t depth = 0; depth < cursor->state.calls.count; depth++) {
		bool is_sought = marking->is_sought[cursor->state.calls.items[depth].function];
		open += is_sought;
		is_whole |= is_sought && depth < cursor->header.least_depth;
	}
	for (struct trace_event event; !(open && is_whole) && cursor_next(cursor, end, &event);) {
		if (event.kind > TRACE_EXIT || !marking->is_sought[event.function])
			continue;
		if (event.kind == TRACE_ENTER)
			since = open++ || is_whole ? since : event.time;
		else if (!--open)
			mark(search, since, event.time);
	}
	if (open)
		mark(search, since, end);
	return NULL;
}

struct error *matches_mark(const struct timeline *timeline, uint32_t track, const bool *is_sought,
			   struct window window, uint32_t columns, bool *is_marked)
{
	struct marking marking = { is_sought, columns };
	marking.is_marked = is_marked;
	return search_track(&(struct search){ &timeline->source, track, window, &marking,
					      marking_wants, mark_node, mark_chunk });
}

struct stepping {
	const bool *is_sought;
	const struct timed_call *from;
	struct timed_call nearest;
};

static bool comes_before(const struct search *search, const struct timed_call *a,
			 const struct timed_call *b)
{
	int order = ORDER(a->end, b->end)
		?: ORDER(a->track, b->track) ?: ORDER(a->start, b->start) ?: ORDER(a->depth, b->depth);
	return search->is_backward ? order > 0 : order < 0;
}

static bool stepping_wants(const struct search *search, const struct stretch *stretch)
{
	const struct stepping *stepping = search->context;
	uint64_t from = stepping->from->end, nearest = stepping->nearest.end;
	if (!stepping->nearest.function)
		nearest = search->is_backward ? 0 : UINT64_MAX;
	return stretch_touches(stretch, (struct window){ MIN(from, nearest), MAX(from, nearest) });
}

static struct error *step_over_node(struct search *search, const struct stretch *stretch,
				    const struct index_node *node, bool *is_done)
{
	(void)stretch;
	const struct stepping *stepping = search->context;
	struct presence presence;
	struct error *error = presence_under(search, node, stepping->is_sought, &presence);
	*is_done = !presence.ended_calls;
	return error;
}

static struct error *step_in_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct stepping *stepping = search->context;
	for (struct trace_event event; cursor_next(cursor, UINT64_MAX, &event);) {
		if (event.kind != TRACE_EXIT || event.flags & CALL_UNTIMED ||
		    !stepping->is_sought[event.function])
			continue;
		struct timed_call call = call_of_exit(&event, search->track);
		if (comes_before(search, stepping->from, &call) &&
		    (!stepping->nearest.function ||
		     comes_before(search, &call, &stepping->nearest)))
			stepping->nearest = call;
	}
	return NULL;
}

struct error *matches_find_next(const struct timeline *timeline, uint32_t track,
				const bool *is_sought, const struct timed_call *from,
				bool is_backward, struct timed_call *nearest)
{
	struct stepping stepping = { is_sought, from, *nearest };
	struct error *error = search_track(
		&(struct search){ &timeline->source, track, WHOLE_TRACE, &stepping, stepping_wants,
				  step_over_node, step_in_chunk, is_backward });
	*nearest = stepping.nearest;
	return error;
}
