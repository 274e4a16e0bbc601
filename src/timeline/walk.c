#include "timeline/min_time_filter.h"
#include "timeline/queries.h"
#include "timeline/timeline.h"

struct walk {
	struct min_time_filter filter;
	bool has_begun;
	uint32_t depth;
};

static struct error *give(const struct search *search, struct trace_event event)
{
	struct walk *walk = search->context;
	struct min_time_filter *filter = &walk->filter;
	if (event.kind == TRACE_PAUSE && event.duration < filter->min_time)
		return NULL;
	if (event.kind == TRACE_PAUSE && event.duration > search->window.to - event.time) {
		event.duration = search->window.to - event.time;
		event.flags |= CALL_CLIPPED;
	}
	walk->depth += (event.kind == TRACE_ENTER) - (event.kind == TRACE_EXIT);
	return filter->min_time ? min_time_filter_add(filter, &event)
				: filter->pass(filter->context, &event);
}

// The edge may fall inside a pause, which the state has passed already.
static struct error *give_at_edge(const struct search *search, const struct track_state *state,
				  enum trace_event_kind kind, uint32_t depth, uint64_t edge)
{
	struct trace_event event = event_of_call(state, kind, depth, MAX(edge, state->time));
	event.flags |= CALL_CLIPPED;
	event.time = edge;
	event.duration = MIN(event.duration, edge - event.start);
	return give(search, event);
}

static struct error *begin(const struct search *search, struct chunk_cursor *cursor)
{
	struct trace_event pause;
	uint64_t edge = MAX(search->window.from, cursor->header.start);
	bool starts_paused = cursor_seek(cursor, edge, &pause);
	struct error *error = NULL;
	for (uint32_t depth = 0; depth < cursor->state.calls.count && !error; depth++)
		error = give_at_edge(search, &cursor->state, TRACE_ENTER, depth, edge);
	return !error && starts_paused ? give(search, pause) : error;
}

static struct error *walk_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct walk *walk = search->context;
	struct error *error = walk->has_begun ? NULL : begin(search, cursor);
	walk->has_begun = true;
	if (!error && walk->depth != cursor->state.calls.count)
		return error_new("%s is damaged: its chunks do not fit together",
				 search->source->file.name);

	struct trace_event event;
	while (!error && cursor_next(cursor, search->window.to, &event))
		error = give(search, event);
	while (!error && walk->depth > 0 && cursor->header.end > search->window.to)
		error = give_at_edge(search, &cursor->state, TRACE_EXIT, walk->depth - 1,
				     search->window.to);
	return error;
}

struct error *timeline_walk(const struct timeline *timeline, uint32_t track, struct window window,
			    uint64_t min_time, event_visitor *visit, void *context)
{
	struct walk walk = { .filter = { min_time, visit, context } };
	struct error *error = search_track(&(struct search){ &timeline->source, track, window,
							     &walk, .on_chunk = walk_chunk });
	min_time_filter_free(&walk.filter);
	return !error && walk.depth > 0
		       ? error_new("%s is damaged: a track ends inside a call", timeline->name)
		       : error;
}
