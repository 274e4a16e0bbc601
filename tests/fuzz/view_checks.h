// Takes a file that loads through the views of `report`, `diff` and `view`.
#pragma once

#include "fuzz.h"

#include "formats/load.h"
#include "profile/filter.h"
#include "report/difference.h"
#include "report/report.h"
#include "server/answers.h"

#include <string.h>

#define MOST_ASKED_FUNCTIONS 4

// The seed chooses among the formats, events and rankings, so that one input stays quick.
static struct style style_for(size_t seed)
{
	return (struct style){ fuzz_nowhere(), seed % OUTPUT_BENCHER, 60 };
}

static void check_reports(const struct graph *graph, size_t seed)
{
	struct style style = style_for(seed);
	struct report report = { graph, &style, seed / 4 % graph->profile->events.count,
				 seed % RANK_MAX, 5 };
	CLEANUP(free_memory) bool *is_chosen = allocate(graph->rows.count, sizeof(*is_chosen));
	memset(is_chosen, true, graph->rows.count);
	report_rows(&report);
	report_callers(&report, is_chosen);
	error_free(report_tree(&report, &(struct tree_request){ 0, 4, seed / 8 % 2 }));
	// For people, it would open whichever files the input names.
	if (!style_is_for_people(&style))
		report_annotated(&report, is_chosen, &(struct annotation){ seed / 8 % 2 });
}

// Compares the profile with a copy that lacks its last function.
static void check_difference(const struct graph *old, size_t seed)
{
	CLEANUP(free_profile) struct profile *changed = profile_copy(old->profile);
	CLEANUP(free_memory) bool *is_hidden = allocate(changed->functions.count, sizeof(bool));
	is_hidden[MAX(changed->functions.count, 1) - 1] = true;
	filter_hide(changed, is_hidden);
	changed->parts.items[0].options = changed->parts.items[changed->parts.count - 1].options;
	CLEANUP(graph_free) struct graph *new = graph_new(changed, BY_FUNCTION);
	CLEANUP(comparison_free)
	struct comparison *comparison =
		comparison_new((const struct graph *[]){ old, new }, (size_t[]){ 0, 0 },
			       seed % RANK_MAX, seed / 4 % 2);
	CLEANUP(verdict_free) struct verdict verdict;
	struct style style = style_for(seed);
	error_free(gate_judge(&(struct gate){ .fails_on_missing = true }, comparison, &verdict));
	difference_print(&(struct difference_report){ comparison, &style, 5, &verdict });
}

static void ask(answerer *answer, const struct question *question)
{
	json_auto_t *out = json_object();
	error_free(answer(question, out));
}

static void ask_about_timeline(struct question question)
{
	question.shown.to = timeline_end(timeline_of(&question));
	question.columns = 100;
	ask(answer_outline, &question);
	ask(answer_arguments, &question);
	ask(answer_matches, &question);
	ask(answer_next_match, &question);
}

static void check_viewer(const struct document *document, size_t seed)
{
	CLEANUP(viewer_close) struct viewer viewer;
	struct error *error = viewer_open(NULL, document, &viewer);
	error_free(error);
	if (error)
		return;
	json_auto_t *names = json_object();
	struct question question = {
		&viewer,       names,	   filters_none(&viewer),     .sort = "self",
		.search = "a", .count = 5, .is_upward = seed / 8 % 2, .least_share = 100
	};
	question.filters.event =
		profile_event_name(document->profile, seed / 4 % document->profile->events.count);
	question.filters.shows_inlined = seed % 2;
	ask(answer_about, &question);
	ask(answer_summary, &question);
	ask(answer_functions, &question);
	ask(answer_tree, &question);
	for (; question.id < MIN(viewer.identities.all.count, MOST_ASKED_FUNCTIONS);
	     question.id++) {
		ask(answer_function, &question);
		ask(answer_source, &question);
	}
	if (document->timeline)
		ask_about_timeline(question);
}

// Telling the file's format is fuzzed on the way.
static void check_commands(const char *path, size_t seed)
{
	struct document document = { "input", .window = WHOLE_TRACE };
	struct load_options options = { FULL_DETAIL, .offers_all = true,
					.kept_timeline = &document.timeline };
	error_free(load_profile(&path, 1, &options, &document.profile));
	if (document.profile) {
		struct graph *graph = graph_new(document.profile, BY_FUNCTION);
		check_reports(graph, seed);
		check_difference(graph, seed);
		graph_free(&graph);
		check_viewer(&document, seed);
	}
	profile_free(document.profile);
	timeline_close(document.timeline);
}
