// What the search box finds, and where that is on the timeline.
#include "server/values.h"

#include "base/text.h"
#include "profile/name_match.h"
#include "timeline/matches.h"

#include <string.h>

bool search_finds(const struct question *question, uint32_t id)
{
	struct folded_function function = viewer_function(question->viewer, id);
	CLEANUP(free_memory) char *search = text_lowered(question->search);
	CLEANUP(free_memory) char *pattern = format_text("*%s*", search);
	CLEANUP(free_memory) char *printable = text_printable(function.name);
	CLEANUP(free_memory) char *name = text_lowered(printable);
	if (name_matches(pattern, name))
		return true;
	CLEANUP(free_memory) char *by_offset = name_by_offset(function.name, function.object);
	CLEANUP(free_memory) char *label = text_lowered(by_offset ?: "");
	return text_matches(pattern, label);
}

// A flag for each function of the timeline. Panning asks again and again, so the viewer keeps them.
static const bool *sought_functions(const struct question *question)
{
	struct viewer *viewer = question->viewer;
	if (viewer->last_search && strcmp(viewer->last_search, question->search) == 0)
		return viewer->is_sought;
	size_t count = timeline_catalog(timeline_of(question))->functions.count;
	free(viewer->last_search);
	viewer->last_search = format_text("%s", question->search);
	viewer->is_sought = reallocate(viewer->is_sought, count, sizeof(bool));
	for (size_t i = 0; i < count; i++)
		viewer->is_sought[i] =
			i != ELIDED_CALLERS && search_finds(question, viewer->trace_ids[i]);
	return viewer->is_sought;
}

struct error *add_found_stretches(const struct question *question, json_t *out)
{
	struct window shown = question->shown;
	CLEANUP(free_memory) bool *is_marked = allocate(question->columns + 1, sizeof(bool));
	struct error *error =
		matches_mark(timeline_of(question), question->track, sought_functions(question),
			     shown, question->columns, is_marked);
	double width = (double)(shown.to - shown.from + 1) / question->columns;
	json_t *stretches = json_array();
	for (uint32_t first = 0, end; first < question->columns; first = end + 1) {
		for (end = first; is_marked[end];)
			end++;
		if (end > first)
			json_array_append_new(stretches,
					      json_pack("[ff]", shown.from + first * width,
							shown.from + end * width));
	}
	json_object_set_new(out, "found", stretches);
	return error;
}

struct error *answer_matches(const struct question *question, json_t *out)
{
	const struct timeline *timeline = timeline_of(question);
	struct error *error = NULL;
	uint64_t count = 0;
	for (uint32_t track = 0; track < timeline_catalog(timeline)->tracks.count && !error;
	     track++)
		if (filters_keep_track(question->viewer, &question->filters, track))
			error = matches_count(timeline, track, sought_functions(question), &count);
	json_object_set_new(out, "count", json_integer(wide(count)));
	return error;
}

struct error *answer_next_match(const struct question *question, json_t *out)
{
	const struct timeline *timeline = timeline_of(question);
	struct timed_call from = call_in_question(question), nearest = { 0 };
	struct error *error = NULL;
	for (uint32_t track = 0; track < timeline_catalog(timeline)->tracks.count && !error;
	     track++)
		if (filters_keep_track(question->viewer, &question->filters, track))
			error = matches_find_next(timeline, track, sought_functions(question),
						  &from, question->reverse, &nearest);
	if (nearest.function)
		add_call(question, &nearest, out);
	return error;
}
