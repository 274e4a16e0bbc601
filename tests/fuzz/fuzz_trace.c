// Reads a trace, puts every query to it, and takes it through the commands.
#include "view_checks.h"

#include "formats/chrome.h"
#include "formats/perfetto.h"
#include "report/muted.h"
#include "report/slowest.h"
#include "timeline/explain.h"
#include "timeline/matches.h"
#include "timeline/records.h"
#include "timeline/to_profile.h"
#include "timeline/values.h"

#include <string.h>

// Otherwise hardly any change would get past the checksums.
static void reseal(uint8_t *bytes, size_t size)
{
	struct record_header header;
	for (size_t offset = sizeof(struct file_header); offset + sizeof(header) <= size;
	     offset += sizeof(header) + header.stored_size) {
		memcpy(&header, bytes + offset, sizeof(header));
		if (header.stored_size > size - offset - sizeof(header))
			return;
		CLEANUP(free_memory)
		void *record = copy_bytes(bytes + offset, sizeof(header) + header.stored_size);
		header.checksum = record_checksum(record);
		memcpy(bytes + offset, &header, sizeof(header));
	}
}

struct checker {
	const struct catalog *catalog;
	uint64_t time, depth;
};

static struct error *check_event(void *context, const struct trace_event *event)
{
	struct checker *checker = context;
	if (event->time < checker->time || event->function >= checker->catalog->functions.count ||
	    (event->kind == TRACE_EXIT && !checker->depth--))
		abort();
	checker->depth += event->kind == TRACE_ENTER;
	checker->time = event->time;
	free(values_spell(event->arguments, checker->catalog));
	free(values_spell(event->results, checker->catalog));
	return NULL;
}

static void search(const struct timeline *timeline, uint32_t track, struct window window)
{
	size_t count = timeline_catalog(timeline)->functions.count;
	CLEANUP(free_memory) bool *is_sought = allocate(count, sizeof(bool));
	for (size_t i = 1; i < count; i += 2)
		is_sought[i] = true;
	bool is_marked[100] = { 0 };
	struct timed_call nearest = { 0 };
	if (window.from <= window.to)
		error_free(matches_mark(timeline, track, is_sought, window, COUNT_OF(is_marked),
					is_marked));
	error_free(matches_find_next(timeline, track, is_sought,
				     &(struct timed_call){ .end = window.to }, true, &nearest));
}

static void query(const struct timeline *timeline, uint32_t track, struct window window,
		  uint64_t min_time)
{
	struct checker checker = { timeline_catalog(timeline) };
	struct error *error =
		timeline_walk(timeline, track, window, min_time, check_event, &checker);
	if (!error && checker.depth)
		abort();
	error_free(error);

	CLEANUP(outline_free) struct outline outline;
	CLEANUP(summary_free) struct summary summary = { 0 };
	CLEANUP(free_profile) struct profile *profile = profile_new();
	error_free(timeline_outline(timeline, track, window, 100, &outline));
	error_free(timeline_to_profile(timeline, track, window, true, profile));
	error_free(timeline_sum(timeline, track, window, &summary));
	for (size_t i = 0; i < MIN(summary.timings.count, 3); i++) {
		const struct summary_timing *timing = &summary.timings.items[i];
		call_list calls = { 0 };
		error_free(explain_add_slowest(timeline, track, window, timing->function,
					       &timing->durations, 12, &calls));
		CLEANUP(explanation_free) struct explanation explanation = { 0 };
		if (calls.count)
			error_free(explain_call(timeline, calls.items,
						calls.items + calls.count / 2, &explanation));
		free(calls.items);
	}
}

static void report_and_export(struct timeline *timeline, size_t seed)
{
	struct style style = style_for(seed);
	error_free(report_slowest(
		&style, timeline,
		&(struct slowest_request){ "*", WHOLE_TRACE, &(text_list){ 0 }, 4 }));
	error_free(report_muted(&style, timeline, MUTED_AS_TABLE + seed % MUTED_FOR_PLUGIN));
	CLEANUP(excerpt_free) struct excerpt excerpt;
	error_free(excerpt_make(&timeline, 1, (struct excerpt_options){ WHOLE_TRACE, 0, 100 },
				&excerpt)
			   ?: (seed % 2 ? chrome_write : perfetto_write)(fuzz_nowhere(), &excerpt));
}

// The seeds have arguments of these names.
static void split_by_arguments(struct timeline **timeline)
{
	CLEANUP(trace_splits_free) struct trace_splits splits = { .most_values = 2 };
	error_free(trace_splits_parse("", "*:size:0,10", &splits)
			   ?: trace_splits_parse("", "*:return", &splits)
			   ?: trace_splits_apply(&splits, "input", timeline));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	CLEANUP(free_memory) uint8_t *sealed = copy_bytes(bytes, size);
	reseal(sealed, size);
	CLEANUP(close_timeline) struct timeline *timeline = NULL;
	const char *path = fuzz_file(sealed, size);
	error_free(timeline_open(path, &timeline));
	if (!timeline)
		return 0;
	for (uint32_t track = 0; track < MIN(timeline_catalog(timeline)->tracks.count, 4);
	     track++) {
		const struct stretch *root = &timeline_catalog(timeline)->tracks.items[track].root;
		uint64_t third = (root->end - root->start) / 3;
		query(timeline, track, WHOLE_TRACE, 0);
		query(timeline, track, (struct window){ root->start + third, root->end - third },
		      100);
		search(timeline, track, (struct window){ root->start + third, root->end - third });
	}
	check_commands(path, size);
	report_and_export(timeline, size);
	if (timeline_catalog(timeline)->argument_names.count)
		split_by_arguments(&timeline);
	return 0;
}
