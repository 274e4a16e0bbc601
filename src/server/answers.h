// The page's questions, and their answers in JSON. web/types.js describes each answer.
#pragma once

#include "server/selection.h"

#include <jansson.h>

// Each answer reads the fields that it needs.
struct question {
	struct viewer *viewer;
	json_t *names; // Gains each function that an answer mentions, under its id.
	struct filters filters;
	uint32_t id;

	// A page of functions.
	const char *sort, *search;
	uint32_t reverse, first, count;

	// A tree, from the node at the path down to the children, or to a share of that node.
	bool is_upward;
	id_list path;
	uint32_t least_share; // As 1 in so many; 0 for the children alone.

	bool with_source_text;

	uint32_t track, depth, columns, bucket;
	struct window shown;
};

// The answer's fields are added to `out`.
typedef struct error *answerer(const struct question *question, json_t *out);

answerer answer_about, answer_summary;	    // overview.c
answerer answer_functions, answer_function; // functions.c
answerer answer_tree;			    // trees.c
answerer answer_source;			    // source.c

// In heap.c. NULL if the profile has no samples of the heap.
json_t *describe_heap(const struct question *question, const struct selection *selection);

// These need a timeline.
answerer answer_outline, answer_call, answer_arguments; // calls.c
answerer answer_matches, answer_next_match;		// search.c

static inline const struct timeline *timeline_of(const struct question *question)
{
	return question->viewer->documents[NEW].timeline; // Or NULL.
}

// More of calls.c, for the answers about a trace.
json_t *describe_trace(const struct question *question);
struct error *describe_durations(const struct question *question, struct selection *selection,
				 json_t *out);
struct timed_call call_in_question(const struct question *question); // It has no function.
void add_call(const struct question *question, const struct timed_call *call, json_t *out);

// More of search.c.
bool search_finds(const struct question *question, uint32_t id);
struct error *add_found_stretches(const struct question *question, json_t *out); // To an outline.
