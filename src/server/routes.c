#include "server/routes.h"

#include "base/text.h"
#include "server/answers.h"

#include <string.h>

#define MOST_COLUMNS 8192
#define MOST_LISTED 4096
#define FLAME_PIXELS 4000

static const struct route {
	const char *topic;
	answerer *answer;
	bool needs_function, needs_timeline;
} routes[] = {
	{ "about", answer_about },
	{ "summary", answer_summary },
	{ "functions", answer_functions },
	{ "function", answer_function, .needs_function = true },
	{ "tree", answer_tree },
	{ "source", answer_source, .needs_function = true },
	{ "outline", answer_outline, .needs_timeline = true },
	{ "call", answer_call, .needs_function = true, .needs_timeline = true },
	{ "arguments", answer_arguments, .needs_timeline = true },
	{ "matches", answer_matches, .needs_timeline = true },
	{ "next-match", answer_next_match, .needs_timeline = true },
};

struct parameters {
	parameter_finder *find;
	void *request;
	struct error *error; // The first.
};

static const char *text_or(struct parameters *parameters, const char *name, const char *otherwise)
{
	return parameters->find(parameters->request, name) ?: otherwise;
}

static void refuse(struct parameters *parameters, const char *name)
{
	parameters->error =
		parameters->error ?: error_new("the address has a bad value for %s", name);
}

static uint64_t number_or(struct parameters *parameters, const char *name, uint64_t otherwise,
			  uint64_t most)
{
	const char *text = text_or(parameters, name, NULL);
	uint64_t number = otherwise;
	if (text && (!text_read_decimal(&text, &number) || *text || number > most))
		refuse(parameters, name);
	return number;
}

// Numbers with dots between them.
static id_list list_of(struct parameters *parameters, const char *name)
{
	id_list list = { 0 };
	const char *text = text_or(parameters, name, "");
	for (uint64_t number; list.count < MOST_LISTED && text_read_decimal(&text, &number);
	     text += *text == '.')
		ARRAY_ADD(list, MIN(number, NO_ID));
	if (*text)
		refuse(parameters, name);
	return list;
}

static struct question read_question(struct viewer *viewer, struct parameters *given)
{
	return (struct question){
		.viewer = viewer,
		.names = json_object(),
		.filters = { .event = text_or(given, "event", NULL),
			     .part = number_or(given, "part", NO_ID, NO_ID),
			     .thread = number_or(given, "thread", NO_ID, NO_ID),
			     .hidden_objects = list_of(given, "hide"),
			     .window = { number_or(given, "from", 0, INT64_MAX),
					 number_or(given, "to", UINT64_MAX, INT64_MAX) } },
		.id = number_or(given, "id", NO_ID, NO_ID),
		.sort = text_or(given, "sort", "self"),
		.search = text_or(given, "search", ""),
		.reverse = number_or(given, "reverse", 0, 1),
		.first = number_or(given, "first", 0, UINT32_MAX),
		.count = number_or(given, "count", UINT32_MAX, UINT32_MAX),
		.is_upward = strcmp(text_or(given, "direction", ""), "up") == 0,
		.path = list_of(given, "path"),
		.least_share =
			strcmp(text_or(given, "reach", ""), "descendants") == 0 ? FLAME_PIXELS : 0,
		.with_source_text = true,
		.track = number_or(given, "track", 0, UINT32_MAX),
		.depth = number_or(given, "depth", 0, UINT32_MAX),
		.columns = number_or(given, "columns", 0, MOST_COLUMNS),
		.bucket = number_or(given, "bucket", 0, UINT32_MAX),
		.shown = { number_or(given, "start", 0, INT64_MAX),
			   number_or(given, "end", 0, INT64_MAX) },
	};
}

static void free_question(struct question *question)
{
	json_decref(question->names);
	free(question->filters.hidden_objects.items);
	free(question->path.items);
}

struct error *route_request(struct viewer *viewer, const char *topic, parameter_finder *find,
			    void *request, char **json)
{
	const struct route *route = routes;
	while (strcmp(route->topic, topic) != 0)
		if (++route == routes + COUNT_OF(routes))
			return error_new("there is no such topic");
	struct parameters parameters = { find, request };
	CLEANUP(free_question) struct question question = read_question(viewer, &parameters);
	if (question.filters.window.from > question.filters.window.to)
		refuse(&parameters, "from");
	question.filters.shows_inlined =
		number_or(&parameters, "inlined", route->answer == answer_tree, 1);
	if (parameters.error)
		return parameters.error;
	if (route->needs_function && question.id >= viewer->identities.all.count)
		return error_new("there is no such function");
	if (route->needs_function)
		question.filters.shows_inlined |= viewer_function(viewer, question.id).is_inlined;
	if (route->needs_timeline && !timeline_of(&question))
		return error_new("only a trace has single calls");

	json_auto_t *answer = json_pack("{sO}", "names", question.names);
	struct error *error = route->answer(&question, answer);
	if (!error)
		*json = json_dumps(answer, JSON_COMPACT);
	return error;
}
