#include "timeline/queries.h"

#include "timeline/timeline.h"
#include "timeline/values.h"

struct error *add_node_summary(struct search *search, const struct index_node *node,
			       struct summary *sum)
{
	const struct trace_source *source = search->source;
	struct error *error =
		records_read(&source->file, node->summary, FILE_SUMMARY, &search->content);
	if (error)
		return error;
	struct byte_reader reader = reader_of(&search->content);
	summary_decode(&reader, search->track, source->catalog.functions.count, sum);
	return reader.failed ? records_damage(&source->file, node->summary) : NULL;
}

struct error *add_node_outline(struct search *search, const struct index_node *node,
			       struct outline *sum)
{
	const struct trace_source *source = search->source;
	struct error *error =
		records_read(&source->file, node->outline, FILE_OUTLINE, &search->content);
	if (error)
		return error;
	struct byte_reader reader = reader_of(&search->content);
	outline_decode(&reader, search->window, source->catalog.functions.count, sum);
	return reader.failed ? records_damage(&source->file, node->outline) : NULL;
}

// The search's track may be ALL_TRACKS.
static struct error *search_tracks(struct search search)
{
	struct error *error = NULL;
	if (search.track != ALL_TRACKS)
		return search_track(&search);
	for (size_t track = 0; track < search.source->catalog.tracks.count && !error; track++) {
		struct search one = search;
		one.track = track;
		error = search_track(&one);
	}
	return error;
}

// The calls that are open at the window's end are followed to their exits. Past the window, a
// search thus reads only the stretches in which one of them ends.
static bool leads_to_exit(const struct search *search, const struct stretch *stretch,
			  uint32_t open_at_end)
{
	return stretch->start > search->window.to ? stretch->least_depth < open_at_end
						  : stretch->end >= search->window.from;
}

// The cursor has passed the window's end. Gives the next exit of such a call.
static bool next_late_exit(struct chunk_cursor *cursor, uint32_t *open_at_end,
			   struct trace_event *out)
{
	while (*open_at_end > cursor->header.least_depth && cursor_next(cursor, UINT64_MAX, out)) {
		if (out->kind == TRACE_EXIT && out->depth < *open_at_end) {
			*open_at_end = out->depth;
			return true;
		}
	}
	return false;
}

// The cursor has passed what the chunk has of the window.
static uint32_t count_open_at_end(const struct search *search, const struct chunk_cursor *cursor)
{
	return cursor->header.end > search->window.to ? cursor->state.calls.count : 0;
}

struct window_sum {
	struct summary *summary;
	uint32_t open_at_end;
};

static bool sum_wants(const struct search *search, const struct stretch *stretch)
{
	return leads_to_exit(search, stretch,
			     ((const struct window_sum *)search->context)->open_at_end);
}

static struct error *sum_node(struct search *search, const struct stretch *stretch,
			      const struct index_node *node, bool *is_done)
{
	const struct window_sum *sum = search->context;
	*is_done = stretch->start >= search->window.from && stretch->end <= search->window.to;
	return *is_done ? add_node_summary(search, node, sum->summary) : NULL;
}

static struct error *sum_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct window_sum *sum = search->context;
	if (cursor->header.start <= search->window.to) {
		summary_add_chunk(sum->summary, cursor, search->window, NULL);
		sum->open_at_end = count_open_at_end(search, cursor);
	}
	for (struct trace_event exit; next_late_exit(cursor, &sum->open_at_end, &exit);) {
		sum->summary->crossing_calls +=
			exit.start >= search->window.from && !(exit.flags & CALL_UNCOUNTED);
		if (!(exit.flags & CALL_UNTIMED))
			summary_add_late_call(sum->summary, call_of_exit(&exit, search->track));
	}
	return NULL;
}

struct error *timeline_sum(const struct timeline *timeline, uint32_t track, struct window window,
			   struct summary *summary)
{
	struct window_sum sum = { summary };
	return search_tracks((struct search){ &timeline->source, track, window, &sum, sum_wants,
					      sum_node, sum_chunk });
}

struct drawing {
	struct outline *outline;
	uint32_t open_at_end; // How many calls from the window have not been seen to end.
};

static bool drawing_wants(const struct search *search, const struct stretch *stretch)
{
	const struct drawing *drawing = search->context;
	return leads_to_exit(search, stretch, drawing->open_at_end);
}

static struct error *draw_node(struct search *search, const struct stretch *stretch,
			       const struct index_node *node, bool *is_done)
{
	struct outline *outline = ((struct drawing *)search->context)->outline;
	// The chunk at the window's end is always read, to learn which calls are open there.
	*is_done = stretch->end < search->window.to &&
		   (stretch->end - stretch->start) / NODE_COLUMNS <= outline->resolution;
	return *is_done ? add_node_outline(search, node, outline) : NULL;
}

static struct error *draw_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct drawing *drawing = search->context;
	struct trace_event event;
	if (cursor->header.start <= search->window.to) {
		while (cursor_next(cursor, search->window.to, &event))
			if (event.kind != TRACE_ENTER && cursor->state.time >= search->window.from)
				outline_add_event(drawing->outline, &event);
		drawing->open_at_end = MIN(cursor->state.calls.count, MOST_ROWS - FIRST_CALL_ROW);
	}
	while (next_late_exit(cursor, &drawing->open_at_end, &event))
		outline_add_event(drawing->outline, &event);
	return NULL;
}

struct error *timeline_outline(const struct timeline *timeline, uint32_t track,
			       struct window window, uint32_t columns, struct outline *out)
{
	uint64_t to = window.to < TIME_LIMIT ? window.to : timeline_end(timeline);
	*out = (struct outline){ (to - MIN(window.from, to)) / MAX(columns, 1) };
	struct drawing drawing = { out };
	return search_track(&(struct search){ &timeline->source, track, window, &drawing,
					      drawing_wants, draw_node, draw_chunk });
}

struct wanted_calls {
	uint32_t function;
	struct wanted_buckets buckets;
	call_visitor *visit;
	void *context;
	bool is_satisfied;
	uint32_t open_at_end;
};

static bool finding_wants(const struct search *search, const struct stretch *stretch)
{
	const struct wanted_calls *wanted = search->context;
	return !wanted->is_satisfied && leads_to_exit(search, stretch, wanted->open_at_end);
}

static bool wants_bucket(const struct wanted_calls *wanted, uint32_t bucket)
{
	return bucket >= wanted->buckets.first && bucket <= wanted->buckets.last;
}

static struct error *find_in_node(struct search *search, const struct stretch *stretch,
				  const struct index_node *node, bool *is_done)
{
	if (stretch->end > search->window.to)
		return NULL;
	const struct wanted_calls *wanted = search->context;
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = add_node_summary(search, node, &summary);
	const struct durations *durations = summary_durations(&summary, wanted->function);
	*is_done = true;
	for (uint32_t i = 0; durations && i < durations->histogram.length; i++)
		*is_done &= !durations->histogram.buckets[i] ||
			    !wants_bucket(wanted, durations->histogram.first + i);
	return error;
}

static void offer_call(const struct search *search, const struct trace_event *exit)
{
	struct wanted_calls *wanted = search->context;
	if (exit->function != wanted->function || exit->flags & CALL_UNTIMED ||
	    !wants_bucket(wanted, histogram_bucket(exit->duration)))
		return;
	struct timed_call call = call_of_exit(exit, search->track);
	wanted->is_satisfied = !wanted->visit(wanted->context, &call);
}

static struct error *find_in_chunk(struct search *search, struct chunk_cursor *cursor)
{
	struct wanted_calls *wanted = search->context;
	struct trace_event event;
	if (cursor->header.start <= search->window.to) {
		while (!wanted->is_satisfied && cursor_next(cursor, search->window.to, &event))
			if (event.kind == TRACE_EXIT && event.time >= search->window.from)
				offer_call(search, &event);
		wanted->open_at_end = count_open_at_end(search, cursor);
	}
	while (!wanted->is_satisfied && next_late_exit(cursor, &wanted->open_at_end, &event))
		offer_call(search, &event);
	return NULL;
}

struct error *timeline_visit_calls(const struct timeline *timeline, uint32_t track,
				   struct window window, uint32_t function,
				   struct wanted_buckets buckets, call_visitor *visit,
				   void *context)
{
	struct wanted_calls wanted = { function, buckets, visit, context };
	return search_tracks((struct search){ &timeline->source, track, window, &wanted,
					      finding_wants, find_in_node, find_in_chunk });
}

static bool take_first_call(void *out, const struct timed_call *call)
{
	*(struct timed_call *)out = *call;
	return false;
}

struct error *timeline_find_call(const struct timeline *timeline, uint32_t track,
				 struct window window, uint32_t function, uint32_t bucket,
				 struct timed_call *out)
{
	*out = (struct timed_call){ 0 };
	return timeline_visit_calls(timeline, track, window, function,
				    (struct wanted_buckets){ bucket, bucket }, take_first_call,
				    out);
}

struct wanted_values {
	const struct timed_call *call;
	struct bytes *values;
	bool is_found;
};

static struct error *find_values(struct search *search, struct chunk_cursor *cursor)
{
	struct wanted_values *wanted = search->context;
	const struct timed_call *call = wanted->call;
	struct trace_event event;
	while (!wanted->is_found && cursor_next(cursor, call->end, &event)) {
		wanted->is_found = event.kind == TRACE_EXIT && event.time == call->end &&
				   event.start == call->start && event.depth == call->depth;
		const uint8_t *lists[] = { event.arguments, event.results };
		for (size_t i = 0; wanted->is_found && i < COUNT_OF(lists); i++) {
			struct byte_reader contents = values_open(lists[i], NULL).reader;
			bytes_add(wanted->values, contents.at, contents.end - contents.at);
		}
	}
	return NULL;
}

struct error *timeline_values_of(const struct timeline *timeline, const struct timed_call *call,
				 struct bytes *out)
{
	*out = (struct bytes){ 0 };
	size_t list = bytes_begin_sized(out);
	struct wanted_values wanted = { call, out };
	struct search search = { &timeline->source,
				 call->track,
				 { call->end, call->end },
				 &wanted,
				 .on_chunk = find_values };
	struct error *error =
		timeline->source.catalog.argument_names.count ? search_track(&search) : NULL;
	bytes_end_sized(out, list);
	return error;
}
