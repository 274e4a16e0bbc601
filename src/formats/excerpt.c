#include "formats/excerpt.h"

#include "base/duration.h"
#include "base/log.h"
#include "base/text.h"
#include "profile/name_match.h"

#include <string.h>

// Linux gives no thread an id this high.
#define FIRST_FIBER_ID (1u << 22)

static void add_functions(struct excerpt *excerpt, const struct catalog *catalog)
{
	ARRAY_FOR_EACH(function, catalog->functions) {
		bool has_module = function->module != NO_MODULE;
		ARRAY_ADD(excerpt->functions,
			  { function,
			    has_module ? &catalog->modules.items[function->module] : NULL });
	}
}

static const char *object_of(const struct excerpt_function *entry)
{
	return entry->module ? entry->module->path : UNKNOWN_NAME;
}

static void apply_filter(struct excerpt *excerpt, const struct filter *filter)
{
	ARRAY_FOR_EACH(text, filter->focus) {
		struct pattern pattern = { *text };
		ARRAY_FOR_EACH(entry, excerpt->functions)
			entry->is_focused |=
				name_try(&pattern, entry->function->name, object_of(entry));
		pattern_finish(&pattern, "--focus");
	}
	ARRAY_FOR_EACH(text, filter->hide) {
		struct pattern pattern = { *text };
		ARRAY_FOR_EACH(entry, excerpt->functions)
			entry->is_hidden |=
				name_try(&pattern, entry->function->name, object_of(entry));
		pattern_finish(&pattern, "--hide");
	}
	ARRAY_FOR_EACH(text, filter->hidden_objects) {
		struct pattern pattern = { *text };
		ARRAY_FOR_EACH(entry, excerpt->functions)
			entry->is_hidden |= object_try(&pattern, object_of(entry));
		object_pattern_finish(&pattern);
	}
}

static void add_tracks(struct excerpt *excerpt, const struct timeline *timeline,
		       uint32_t first_function)
{
	const struct catalog *catalog = timeline_catalog(timeline);
	struct window window = excerpt->options.window;
	ARRAY_FOR_EACH(track, catalog->tracks) {
		if (!track->root.offset || track->root.end < window.from ||
		    track->root.start > window.to ||
		    !filter_keeps_thread(&excerpt->options.filter.threads, track->tid, track->name))
			continue;
		ARRAY_ADD(
			excerpt->tracks,
			{ .timeline = timeline,
			  .track = track,
			  .index = track - catalog->tracks.items,
			  .first_function = first_function,
			  .tid = track->fiber ? FIRST_FIBER_ID + excerpt->tracks.count : track->tid,
			  .name = track->fiber ? format_text("fiber %u", track->fiber)
					       : text_printable(track->name),
			  .shift = catalog->run.epoch_start - excerpt->epoch_start });
	}
}

// Counts the calls that the patterns leave, and adds their functions' durations to the buckets.
static void count_wanted(struct excerpt *excerpt, const struct excerpt_function *functions,
			 const struct summary *summary, uint64_t *buckets)
{
	CLEANUP(free_memory) bool *in_focus = allocate(summary->nodes.count, sizeof(bool));
	CLEANUP(free_memory) bool *is_added = allocate(summary->timings.count, sizeof(bool));
	ARRAY_FOR_EACH(node, summary->nodes) {
		const struct excerpt_function *function = &functions[node->function];
		bool focused = !excerpt->options.filter.focus.count || function->is_focused ||
			       (node->parent != NO_NODE && in_focus[node->parent]);
		in_focus[node - summary->nodes.items] = focused;
		if (!focused || function->is_hidden)
			continue;
		excerpt->wanted_calls += node->calls;
		if (is_added[node->timing])
			continue;
		is_added[node->timing] = true;
		const struct durations *durations = &summary->timings.items[node->timing].durations;
		for (uint32_t i = 0; i < durations->histogram.length; i++)
			buckets[durations->histogram.first + i] += durations->histogram.buckets[i];
	}
}

// The least duration that no more than `most` calls reach.
static uint64_t fitting_time(const uint64_t *buckets, uint64_t most)
{
	uint64_t longer = 0;
	for (uint32_t bucket = HISTOGRAM_BUCKETS; bucket--;) {
		longer += buckets[bucket];
		if (longer > most)
			return histogram_range(bucket).to + 1;
	}
	return 0;
}

static struct error *fit_calls(struct excerpt *excerpt)
{
	struct excerpt_options *options = &excerpt->options;
	CLEANUP(free_memory) uint64_t *buckets = allocate(HISTOGRAM_BUCKETS, sizeof(*buckets));
	ARRAY_FOR_EACH(track, excerpt->tracks) {
		CLEANUP(summary_free) struct summary summary = { 0 };
		struct error *error =
			timeline_sum(track->timeline, track->index, options->window, &summary);
		if (error)
			return error;
		count_wanted(excerpt, excerpt->functions.items + track->first_function, &summary,
			     buckets);
	}
	if (options->most_calls && excerpt->wanted_calls > options->most_calls)
		options->min_time =
			MAX(options->min_time, fitting_time(buckets, options->most_calls));
	return NULL;
}

struct error *excerpt_make(struct timeline *const *timelines, size_t count,
			   struct excerpt_options options, struct excerpt *out)
{
	*out = (struct excerpt){ .options = options, .epoch_start = UINT64_MAX };
	for (size_t i = 0; i < count; i++) {
		const struct trace_run *run = &timeline_catalog(timelines[i])->run;
		if (run->epoch_start <= out->epoch_start) {
			out->epoch_start = run->epoch_start;
			out->monotonic_start = run->monotonic_start;
		}
	}
	for (size_t i = 0; i < count; i++) {
		add_tracks(out, timelines[i], out->functions.count);
		add_functions(out, timeline_catalog(timelines[i]));
		ARRAY_FOR_EACH(note, timeline_catalog(timelines[i])->notes)
			log_warning("%s", *note);
	}
	if (options.filter.threads.count && !out->tracks.count)
		return error_new("--thread matched no thread that made a call");
	apply_filter(out, &options.filter);
	return fit_calls(out);
}

void excerpt_free(struct excerpt *excerpt)
{
	ARRAY_FOR_EACH(track, excerpt->tracks)
		free(track->name);
	free(excerpt->tracks.items);
	free(excerpt->functions.items);
}

struct excerpt_walk {
	struct excerpt *excerpt;
	const struct excerpt_track *track;
	event_visitor *visit;
	void *context;
	uint64_t open_focused;
};

static struct error *filter_event(void *context, const struct trace_event *original)
{
	struct excerpt_walk *walk = context;
	struct trace_event event = *original;
	event.time += walk->track->shift;
	event.start += walk->track->shift;
	bool is_wanted = walk->open_focused || !walk->excerpt->options.filter.focus.count;
	if (event.kind == TRACE_ENTER || event.kind == TRACE_EXIT) {
		event.function += walk->track->first_function;
		const struct excerpt_function *function =
			&walk->excerpt->functions.items[event.function];
		if (function->is_focused)
			walk->open_focused += event.kind == TRACE_ENTER ? 1 : -1;
		is_wanted = (is_wanted || function->is_focused) && !function->is_hidden;
		walk->excerpt->given_calls +=
			is_wanted && event.kind == TRACE_ENTER && !(event.flags & CALL_UNCOUNTED);
	}
	return is_wanted ? walk->visit(walk->context, &event) : NULL;
}

struct error *excerpt_walk(struct excerpt *excerpt, const struct excerpt_track *track,
			   event_visitor *visit, void *context)
{
	struct excerpt_walk walk = { excerpt, track, visit, context };
	return timeline_walk(track->timeline, track->index, excerpt->options.window,
			     excerpt->options.min_time, filter_event, &walk);
}

struct value_cursor excerpt_values(const struct excerpt_track *track,
				   const struct trace_event *event)
{
	return values_open(event->kind == TRACE_ENTER ? event->arguments : event->results,
			   timeline_catalog(track->timeline));
}

const char *excerpt_ending(const struct trace_event *exit)
{
	if (exit->flags & CALL_CLIPPED)
		return "clipped";
	if (exit->flags & CALL_UNFINISHED)
		return "unfinished";
	return exit->flags & CALL_UNWOUND ? "unwound" : NULL;
}

void excerpt_report(const struct excerpt *excerpt)
{
	if (excerpt->given_calls >= excerpt->wanted_calls)
		return;
	char left_out[GROUPED_SIZE], wanted[GROUPED_SIZE], time[DURATION_SIZE];
	log_warning("left out %s of %s calls, those under %s; --window, --min-time and --max-calls "
		    "choose what is kept",
		    text_grouped(excerpt->wanted_calls - excerpt->given_calls, left_out),
		    text_grouped(excerpt->wanted_calls, wanted),
		    duration_format(excerpt->options.min_time, time));
}
