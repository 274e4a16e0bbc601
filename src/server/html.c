#include "server/html.h"

#include "base/log.h"
#include "base/text.h"
#include "server/answers.h"
#include "server/assets.h"

#include <ctype.h>
#include <string.h>

// The first two are shared among the events.
#define DETAILED_FUNCTIONS 2000
#define FUNCTIONS_WITH_LINES 200
#define TREE_SHARE 10000
#define MOST_SPANS 60000
#define LEAST_COLUMNS 256

#define ASSETS_START "<!-- assets -->"
#define ASSETS_END "<!-- end of assets -->"
#define IMPORT "from \"./"

static struct error *save(answerer *answer, const struct question *question, json_t *in,
			  const char *key)
{
	json_t *value = json_object();
	json_object_set_new(in, key, value);
	return answer(question, value);
}

// For the functions that are costliest by themselves, and those that are with their callees.
static struct error *save_costliest(answerer *answer, struct question question, uint32_t count,
				    json_t *out)
{
	static const char *const orders[] = { "self", "inclusive" };
	struct error *error = NULL;
	question.count = count;
	for (size_t order = 0; order < COUNT_OF(orders) && !error; order++) {
		json_auto_t *page = json_object();
		question.sort = orders[order];
		error = answer_functions(&question, page);
		const json_t *rows = json_object_get(page, "rows");
		for (size_t i = 0; i < json_array_size(rows) && !error; i++) {
			question.id =
				json_integer_value(json_object_get(json_array_get(rows, i), "id"));
			CLEANUP(free_memory) char *key = format_text("%u", question.id);
			// A kept function is saved once, with all that is inlined into it.
			bool is_wanted = question.filters.shows_inlined ==
					 viewer_function(question.viewer, question.id).is_inlined;
			if (is_wanted && !json_object_get(out, key))
				error = save(answer, &question, out, key);
		}
	}
	return error;
}

static struct error *save_functions(const struct question *question, size_t share, json_t *out)
{
	return save_costliest(answer_function, *question, DETAILED_FUNCTIONS / share,
			      json_object_get(out, "function"))
		       ?: save_costliest(answer_source, *question, FUNCTIONS_WITH_LINES / share,
					 json_object_get(out, "source"));
}

static struct error *save_event(struct question question, size_t event_count, json_t *out)
{
	json_object_update_new(out, json_pack("{s{} s{}}", "function", "source"));
	struct question downward = question;
	downward.filters.shows_inlined = viewer_has_inlined(question.viewer);
	struct question upward = downward;
	upward.is_upward = true;
	struct error *error = save(answer_summary, &question, out, "summary");
	error = error ?: save(answer_functions, &question, out, "functions");
	error = error ?: save_functions(&question, event_count, out);
	error = error ?: save(answer_tree, &downward, out, "down");
	error = error ?: save(answer_tree, &upward, out, "up");
	return error || !downward.filters.shows_inlined
		       ? error
		       : save_functions(&downward, event_count, out);
}

static struct error *save_events(struct question question, const json_t *events, json_t *out)
{
	const struct profile *profile = question.viewer->documents[NEW].profile;
	struct error *error = NULL;
	for (size_t i = 0; i < profile->events.count && !error; i++) {
		json_t *answers = json_object();
		const json_t *name = json_object_get(json_array_get(events, i), "name");
		json_object_set_new(out, json_string_value(name), answers);
		question.filters.event = profile_text(profile, profile->events.items[i].name);
		error = save_event(question, profile->events.count, answers);
	}
	return error;
}

struct span_counts {
	uint64_t spans, calls;
};

static struct error *count_spans(const struct question *question, struct span_counts *counts)
{
	const struct timeline *timeline = question->viewer->documents[NEW].timeline;
	*counts = (struct span_counts){ 0 };
	for (uint32_t track = 0; track < timeline_catalog(timeline)->tracks.count; track++) {
		CLEANUP(outline_free) struct outline outline = { 0 };
		struct error *error = timeline_outline(timeline, track, question->shown,
						       question->columns, &outline);
		if (error)
			return error;
		for (size_t row = FIRST_CALL_ROW; row < outline.rows.count; row++) {
			counts->spans += outline.rows.items[row].count;
			ARRAY_FOR_EACH(span, outline.rows.items[row])
				counts->calls += span->count;
		}
	}
	return NULL;
}

// The timeline is saved as finely as fits.
static struct error *save_outlines(struct question question, json_t *out)
{
	const struct timeline *timeline = question.viewer->documents[NEW].timeline;
	question.shown = question.filters.window;
	question.shown.to =
		MAX(question.shown.from, MIN(question.shown.to, timeline_end(timeline)));
	struct span_counts counts;
	struct error *error;
	for (question.columns = LEAST_COLUMNS; !(error = count_spans(&question, &counts));
	     question.columns *= 2)
		if (counts.spans == counts.calls || counts.spans > MOST_SPANS / 2 ||
		    question.columns > UINT32_MAX / 2)
			break;
	char merged[GROUPED_SIZE], all[GROUPED_SIZE];
	if (!error && counts.spans < counts.calls)
		log_note("the timeline merges %s of %s calls with longer neighbours; the tables "
			 "count them all",
			 text_grouped(counts.calls - counts.spans, merged),
			 text_grouped(counts.calls, all));
	for (; question.track < timeline_catalog(timeline)->tracks.count && !error;
	     question.track++) {
		json_t *outline = json_object();
		json_array_append_new(out, outline);
		error = answer_outline(&question, outline);
	}
	return error;
}

// Nothing in a script element may look like a tag.
static int put_json_piece(const char *text, size_t size, void *out)
{
	for (const char *c = text; c < text + size; c++) {
		if (*c == '<')
			fputs("\\u003c", out);
		else
			putc_unlocked(*c, out);
	}
	return 0;
}

// A module in a data URL has no relative paths, so "./" becomes a name in the import map.
static void put_module(FILE *out, const struct asset *module)
{
	fprintf(out, "\"viewer/%s\":\"data:text/javascript;charset=utf-8,", module->name);
	for (const char *c = module->text; *c;) {
		const char *after_import = text_after(c, IMPORT);
		if (after_import)
			fputs("from %22viewer/", out);
		else if (isalnum((unsigned char)*c) || strchr(" .,;:=()[]{}*/+-_", *c))
			fputc(*c, out);
		else
			fprintf(out, "%%%02x", (unsigned char)*c);
		c = after_import ?: c + 1;
	}
	fputc('"', out);
}

static void put_page(FILE *out, const json_t *saved)
{
	const char *page = asset_text("index.html"), *separator = "";
	fwrite(page, 1, strstr(page, ASSETS_START) - page, out);
	fprintf(out,
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"script-src 'unsafe-inline' data:; style-src 'unsafe-inline'; img-src data:\">\n"
		"<style>\n%s</style>\n<script type=\"importmap\">{\"imports\":{\n",
		asset_text("style.css"));
	for (const struct asset *asset = assets; asset->name; asset++) {
		if (!text_ends_with(asset->name, ".js"))
			continue;
		fputs(separator, out);
		put_module(out, asset);
		separator = ",\n";
	}
	fputs("}}</script>\n<script type=\"application/json\" id=\"saved\">", out);
	json_dump_callback(saved, put_json_piece, out, JSON_COMPACT);
	fputs("</script>\n<script type=\"module\">import \"viewer/app.js\";</script>", out);
	fputs(strstr(page, ASSETS_END) + strlen(ASSETS_END), out);
}

// The page starts with the first event in its list.
static void move_to_front(json_t *events, size_t index)
{
	json_array_insert(events, 0, json_array_get(events, index));
	json_array_remove(events, index + 1);
}

struct error *html_write(FILE *out, const struct document *document, const char *event,
			 bool with_source_text)
{
	CLEANUP(viewer_close) struct viewer viewer;
	struct error *error = viewer_open(NULL, document, &viewer);
	if (error)
		return error;
	json_t *names = json_object(), *about = json_object(), *events = json_object(),
	       *outlines = json_array();
	json_auto_t *saved = json_pack("{so so so so}", "names", names, "about", about, "events",
				       events, "outlines", outlines);
	struct question question = { &viewer,
				     names,
				     filters_none(&viewer),
				     .sort = "self",
				     .search = "",
				     .count = UINT32_MAX,
				     .least_share = TREE_SHARE,
				     .with_source_text = with_source_text };
	error = answer_about(&question, about);
	error = error ?: save_events(question, json_object_get(about, "events"), events);
	if (!error && document->timeline)
		error = save_outlines(question, outlines);
	if (error)
		return error;
	if (event)
		move_to_front(json_object_get(about, "events"),
			      profile_find_event(document->profile, event));
	put_page(out, saved);
	return NULL;
}
