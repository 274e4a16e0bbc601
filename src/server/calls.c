// The answers that come from a trace's timeline.
#include "server/values.h"

#include "timeline/values.h"

#include <string.h>

#define MOST_MARK_TEXTS 40

static json_t *call_value(const struct timed_call *call)
{
	return json_pack("{sI sI sI sI sI}", "track", wide(call->track), "depth", wide(call->depth),
			 "start", wide(call->start), "end", wide(call->end), "duration",
			 wide(call->duration));
}

void add_call(const struct question *question, const struct timed_call *call, json_t *out)
{
	json_object_set_new(out, "call", call_value(call));
	json_object_set_new(out, "id",
			    id_value(question, question->viewer->trace_ids[call->function]));
}

struct timed_call call_in_question(const struct question *question)
{
	return (struct timed_call){ question->track, .depth = question->depth,
				    .start = question->shown.from, .end = question->shown.to };
}

// Adds nothing for a call that has no values.
static struct error *add_arguments(const struct question *question, const struct timed_call *call,
				   json_t *out)
{
	CLEANUP(bytes_free) struct bytes list = { 0 };
	struct error *error = timeline_values_of(timeline_of(question), call, &list);
	CLEANUP(free_memory)
	char *text = values_spell(list.items, timeline_catalog(timeline_of(question)));
	if (*text)
		json_object_set_new(out, "arguments", text_value(text));
	return error;
}

static json_t *track_value(struct viewer *viewer, const struct trace_track *track)
{
	CLEANUP(free_memory)
	char *label = track->fiber ? format_text("fiber %u", track->fiber)
				   : format_text("%s %u", *track->name ? track->name : "thread",
						 track->tid);
	CLEANUP(free_memory)
	char *process = format_text("process %u: %.60s", track->pid, track->command);
	return json_pack("{so so sI sI sI}", "label", text_value(label), "process",
			 text_value(process), "thread",
			 wide(viewer_thread(viewer, NEW, track->pid, track->tid)), "depth",
			 wide(track->depth), "end", wide(track->root.offset ? track->root.end : 0));
}

// An export holds only a window of the trace.
static json_t *snapshots_value(const struct question *question, struct window held)
{
	json_t *snapshots = json_array();
	ARRAY_FOR_EACH(snapshot, timeline_catalog(timeline_of(question))->snapshots) {
		const struct timed_call *call = &snapshot->call;
		if (snapshot->time < held.from ||
		    (call->duration ? call->start : snapshot->time) > held.to)
			continue;
		json_t *value = json_pack("{sI so}", "time", wide(snapshot->time), "reason",
					  text_value(snapshot->reason));
		if (call->duration)
			add_call(question, call, value);
		json_array_append_new(snapshots, value);
	}
	return snapshots;
}

json_t *describe_trace(const struct question *question)
{
	const struct catalog *catalog = timeline_catalog(timeline_of(question));
	uint64_t length = timeline_end(timeline_of(question));
	ARRAY_FOR_EACH(snapshot, catalog->snapshots)
		length = MAX(length, snapshot->time);
	struct window held = question->viewer->documents[NEW].window;
	uint64_t end = MIN(length, held.to), start = end;
	json_t *tracks = json_array();
	ARRAY_FOR_EACH(track, catalog->tracks) {
		json_array_append_new(tracks, track_value(question->viewer, track));
		if (track->root.offset)
			start = MIN(start, MAX(track->root.start, held.from));
	}
	return json_pack("{sI sI sI sb sb so so}", "start", wide(start), "end", wide(end), "length",
			 wide(length), "hasSwitches", (catalog->run.flags & TRACED_SWITCHES) != 0,
			 "hasArguments", catalog->argument_names.count != 0, "tracks", tracks,
			 "snapshots", snapshots_value(question, held));
}

static int slowest_first(const void *a, const void *b)
{
	return ORDER(((const struct timed_call *)b)->duration,
		     ((const struct timed_call *)a)->duration);
}

static json_t *buckets_value(const uint64_t *counts)
{
	json_t *buckets = json_array();
	for (uint32_t bucket = 0; bucket < HISTOGRAM_BUCKETS; bucket++) {
		struct bucket_range range = histogram_range(bucket);
		if (counts[bucket])
			json_array_append_new(
				buckets, json_pack("{sI sI sI sI}", "bucket", wide(bucket), "from",
						   wide(range.from), "to", wide(range.to), "count",
						   wide(counts[bucket])));
	}
	return buckets;
}

// Several of a trace's functions may have one id, as the variants of a constructor do.
struct error *describe_durations(const struct question *question, struct selection *selection,
				 json_t *out)
{
	const struct summary *summary;
	struct error *error =
		selection_summary(question->viewer, &question->filters, selection, &summary);
	if (error)
		return error;
	CLEANUP(free_memory) uint64_t *counts = allocate(HISTOGRAM_BUCKETS, sizeof(*counts));
	ARRAY_OF(struct timed_call) calls = { 0 };
	uint64_t unfinished = 0, unwound = 0;
	ARRAY_FOR_EACH(timing, summary->timings) {
		const struct durations *durations = &timing->durations;
		if (question->viewer->trace_ids[timing->function] != question->id)
			continue;
		for (uint32_t i = 0; i < durations->histogram.length; i++)
			counts[durations->histogram.first + i] += durations->histogram.buckets[i];
		for (uint32_t i = 0; i < durations->slowest_count; i++)
			ARRAY_ADD(calls, durations->slowest[i]);
		unfinished += durations->unfinished;
		unwound += durations->unwound;
	}
	ARRAY_SORT(calls, slowest_first);
	json_t *slowest = json_array();
	for (size_t i = 0; i < MIN(calls.count, SLOWEST_KEPT) && !error; i++) {
		json_array_append_new(slowest, call_value(&calls.items[i]));
		error = add_arguments(question, &calls.items[i], json_array_get(slowest, i));
	}
	free(calls.items);
	json_object_set_new(out, "durations",
			    json_pack("{so so sI sI}", "buckets", buckets_value(counts), "slowest",
				      slowest, "unfinished", wide(unfinished), "unwound",
				      wide(unwound)));
	return error;
}

struct error *answer_call(const struct question *question, json_t *out)
{
	if (question->bucket >= HISTOGRAM_BUCKETS)
		return NULL;
	struct error *error = NULL;
	const struct catalog *catalog = timeline_catalog(timeline_of(question));
	struct timed_call call = { 0 };
	for (uint32_t function = 0; function < catalog->functions.count; function++) {
		if (question->viewer->trace_ids[function] != question->id)
			continue;
		for (uint32_t track = 0; track < catalog->tracks.count && !error && !call.function;
		     track++)
			if (filters_keep_track(question->viewer, &question->filters, track))
				error = timeline_find_call(timeline_of(question), track,
							   question->filters.window, function,
							   question->bucket, &call);
	}
	if (call.function)
		json_object_set_new(out, "call", call_value(&call));
	return error;
}

struct error *answer_arguments(const struct question *question, json_t *out)
{
	if (question->track >= timeline_catalog(timeline_of(question))->tracks.count)
		return error_new("there is no such track");
	struct timed_call call = call_in_question(question);
	return add_arguments(question, &call, out);
}

static json_t *spans_value(const struct question *question, const span_row *row, bool are_calls)
{
	json_t *spans = json_array();
	ARRAY_FOR_EACH(span, *row) {
		json_t *id = are_calls
				     ? id_value(question,
						question->viewer->trace_ids[span->longest.function])
				     : json_integer(-1);
		json_array_append_new(spans,
				      json_pack("[IIIIIIIoI]", wide(span->start), wide(span->end),
						wide(span->count), wide(span->busy),
						wide(span->longest.start), wide(span->longest.end),
						wide(span->longest.duration), id,
						wide(span->longest.flags)));
	}
	return spans;
}

static struct error *read_mark(void *mark, const struct trace_event *event)
{
	if (event->kind == TRACE_MARK)
		json_object_set_new(mark, "text", text_value(event->text));
	return NULL;
}

// Each text costs the decoding of a chunk, so only a few marks get theirs.
static struct error *add_marks(const struct question *question, const span_row *row, json_t *marks)
{
	ARRAY_FOR_EACH(span, *row) {
		json_t *mark =
			json_pack("{sI sI}", "time", wide(span->start), "count", wide(span->count));
		json_array_append_new(marks, mark);
		if (span->count > 1 || row->count > MOST_MARK_TEXTS)
			continue;
		struct error *error = timeline_walk(timeline_of(question), question->track,
						    (struct window){ span->start, span->start }, 0,
						    read_mark, mark);
		if (error)
			return error;
	}
	return NULL;
}

// A flight recording's track begins inside calls that are older. What they did before is not saved.
static void add_first_gap(struct outline *outline, uint64_t track_start)
{
	if (outline->rows.count <= FIRST_CALL_ROW || !outline->rows.items[FIRST_CALL_ROW].count)
		return;
	uint64_t start = outline->rows.items[FIRST_CALL_ROW].items[0].start;
	if (start >= track_start)
		return;
	span_row *gaps = &outline->rows.items[FIRST_PAUSE_ROW + PAUSE_UNSAVED];
	ARRAY_ADD(*gaps, { start,
			   track_start,
			   1,
			   track_start - start,
			   { start, track_start, track_start - start } });
}

static struct error *draw_track(const struct question *question, struct outline *out)
{
	const struct catalog *catalog = timeline_catalog(timeline_of(question));
	uint64_t start = catalog->tracks.items[question->track].root.start;
	struct window shown = question->shown;
	if (!catalog->run.flight_size || shown.from >= start)
		return timeline_outline(timeline_of(question), question->track, shown,
					question->columns, out);
	shown.to = MAX(shown.to, start);
	struct error *error = timeline_outline(timeline_of(question), question->track, shown,
					       question->columns, out);
	add_first_gap(out, start);
	return error;
}

struct error *answer_outline(const struct question *question, json_t *out)
{
	if (question->track >= timeline_catalog(timeline_of(question))->tracks.count ||
	    question->shown.from > question->shown.to || !question->columns)
		return error_new("there is no such stretch of the trace");
	CLEANUP(outline_free) struct outline outline = { 0 };
	struct error *error = draw_track(question, &outline);
	if (!error && *question->search)
		error = add_found_stretches(question, out);
	json_t *calls = json_array(), *pauses = json_array(), *marks = json_array();
	json_object_update_new(
		out, json_pack("{so so so}", "calls", calls, "pauses", pauses, "marks", marks));
	for (size_t i = 0; i < outline.rows.count && !error; i++) {
		const span_row *row = &outline.rows.items[i];
		if (i == MARK_ROW)
			error = add_marks(question, row, marks);
		else if (i >= FIRST_CALL_ROW)
			json_array_append_new(calls, spans_value(question, row, true));
		else if (row->count)
			json_array_append_new(pauses,
					      json_pack("{ss so}", "kind",
							pause_name(i - FIRST_PAUSE_ROW), "spans",
							spans_value(question, row, false)));
	}
	return error;
}
