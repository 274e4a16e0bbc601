#include "report/slowest.h"

#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/name_match.h"
#include "report/causes.h"
#include "report/document.h"
#include "timeline/to_profile.h"
#include "timeline/values.h"

#include <string.h>

#define MOST_CALLERS_SHOWN 6
#define INDENT 2

struct survey {
	const struct style *style;
	const struct timeline *timeline;
	const struct catalog *catalog;
	const struct slowest_request *request;
	struct summary summary; // Of the chosen threads.
	call_list calls;
	struct table csv;
};

struct finding {
	size_t rank;
	const struct timed_call *call;
	const struct trace_track *track;
	const char *name;
	uint64_t call_count;
	struct timed_call median; // Its function is 0 if there is no other call.
	struct explanation explanation;
	struct causes causes;
	struct bytes values; // A list.
};

static bool is_chosen(const struct survey *survey, uint32_t number)
{
	const struct trace_track *track = &survey->catalog->tracks.items[number];
	return filter_keeps_thread(survey->request->threads, track->tid, track->name);
}

static struct error *search_track(struct survey *survey, uint32_t track, const bool *is_wanted)
{
	const struct slowest_request *request = survey->request;
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error =
		timeline_sum(survey->timeline, track, request->window, &summary)
			?: timeline_sum(survey->timeline, track, request->window, &survey->summary);
	ARRAY_FOR_EACH(timing, summary.timings)
		if (!error && is_wanted[timing->function])
			error = explain_add_slowest(survey->timeline, track, request->window,
						    timing->function, &timing->durations,
						    request->top, &survey->calls);
	return error;
}

static struct error *find_calls(struct survey *survey)
{
	const struct catalog *catalog = survey->catalog;
	struct pattern pattern = { survey->request->pattern };
	CLEANUP(free_memory)
	bool *is_wanted = allocate(catalog->functions.count, sizeof(*is_wanted));
	for (size_t i = ELIDED_CALLERS + 1; i < catalog->functions.count; i++)
		is_wanted[i] = name_try(&pattern, catalog->functions.items[i].name, NULL);
	pattern_finish(&pattern, "--slowest");
	struct error *error = NULL;
	bool has_track = false;
	for (uint32_t track = 0; track < catalog->tracks.count && !error; track++) {
		if (!is_chosen(survey, track))
			continue;
		has_track = true;
		error = search_track(survey, track, is_wanted);
	}
	if (!has_track && survey->request->threads->count)
		return error_new("--thread matched no thread that made a call");
	return error;
}

static struct error *find_median(const struct survey *survey, struct finding *finding)
{
	uint32_t function = finding->call->function;
	const struct durations *durations = summary_durations(&survey->summary, function);
	finding->call_count = durations ? durations->histogram.count : 1;
	struct error *error = NULL;
	for (uint32_t track = 0; finding->call_count > 1 && track < survey->catalog->tracks.count &&
				 !error && !finding->median.function;
	     track++)
		if (is_chosen(survey, track))
			error = timeline_find_call(
				survey->timeline, track, survey->request->window, function,
				histogram_percentile_bucket(&durations->histogram, 50),
				&finding->median);
	return error;
}

static const char *function_name(const struct survey *survey, uint32_t function)
{
	return survey->catalog->functions.items[function].name;
}

static void print_json_line(FILE *out, const struct cause_line *line, bool is_first)
{
	fprintf(out, "%s\n    {\"depth\": %u", is_first ? "" : ",", line->depth);
	document_text(out, "name", line->name);
	document_number(out, "extra", line->time - line->usual_time);
	document_number(out, "time", line->time);
	document_number(out, "median_time", line->usual_time);
	if (line->is_function) {
		document_number(out, "calls", line->calls);
		document_number(out, "median_calls", line->usual_calls);
	}
	fputc('}', out);
}

static bool crosses_window(const struct survey *survey, const struct timed_call *call)
{
	return call->start < survey->request->window.from || call->end > survey->request->window.to;
}

static void print_json_arguments(const struct survey *survey, const struct finding *finding)
{
	FILE *out = survey->style->out;
	const char *separator = "";
	fputs(",\n   \"arguments\": {", out);
	for (struct value_cursor at = values_open(finding->values.items, survey->catalog);
	     values_next(&at); separator = ", ") {
		fputs(separator, out);
		json_put_string(out, at.name);
		fputs(": ", out);
		value_put_json(out, &at.value);
	}
	fputc('}', out);
}

static void print_json(const struct survey *survey, const struct finding *finding)
{
	FILE *out = survey->style->out;
	const struct timed_call *call = finding->call;
	fprintf(out, "%s{\"name\": ", document_separator(finding->rank == 1));
	json_put_string(out, finding->name);
	document_number(out, "start", call->start);
	document_number(out, "end", call->end);
	document_number(out, "duration", call->duration);
	document_number(out, "median",
			finding->median.function ? finding->median.duration : call->duration);
	document_number(out, "pid", finding->track->pid);
	document_number(out, "thread", finding->track->tid);
	document_text(out, "thread_name", finding->track->name);
	fprintf(out, ", \"unfinished\": %s, \"unwound\": %s",
		call->flags & CALL_UNFINISHED ? "true" : "false",
		call->flags & CALL_UNWOUND ? "true" : "false");
	fprintf(out, ", \"crosses_window\": %s", crosses_window(survey, call) ? "true" : "false");
	if (survey->catalog->run.flags & TRACED_SWITCHES) {
		document_number(out, "blocked", finding->explanation.paused[PAUSE_BLOCKED]);
		document_number(out, "preempted", finding->explanation.paused[PAUSE_PREEMPTED]);
	}
	if (finding->causes.function) {
		document_text(out, "cause", function_name(survey, finding->causes.function));
		document_text(out, "cause_state", finding->causes.state);
	}
	print_json_arguments(survey, finding);
	fputs(",\n   \"callers\": [", out);
	ARRAY_FOR_EACH(caller, finding->explanation.callers) {
		fputs(caller == finding->explanation.callers.items ? "" : ", ", out);
		json_put_string(out, function_name(survey, *caller));
	}
	fputs("],\n   \"callees\": [", out);
	ARRAY_FOR_EACH(line, finding->causes.lines)
		print_json_line(out, line, line == finding->causes.lines.items);
	fputs("]}", out);
}

static void add_csv_row(struct survey *survey, const struct finding *finding)
{
	struct table *table = &survey->csv;
	const struct timed_call *call = finding->call;
	table_text(table, finding->name);
	uint64_t numbers[] = { call->start, call->duration,
			       finding->median.function ? finding->median.duration : call->duration,
			       finding->track->pid, finding->track->tid };
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		table_amount(table, numbers[i], UNIT_COUNT);
	table_text(table,
		   finding->causes.function ? function_name(survey, finding->causes.function) : "");
	table_text(table, finding->causes.function ? finding->causes.state : "");
	CLEANUP(free_memory) char *values = values_spell(finding->values.items, survey->catalog);
	if (survey->catalog->argument_names.count)
		table_text(table, values);
}

static void describe_origin(const struct survey *survey, const struct finding *finding, FILE *out)
{
	const struct trace_track *track = finding->track;
	const struct timed_call *call = finding->call;
	fprintf(out, "At %.6f s, in thread %u (%s)", (double)call->start / 1e9, track->tid,
		track->name);
	if (track->fiber)
		fprintf(out, ", fiber %u", track->fiber);
	size_t count = finding->explanation.callers.count;
	const char *separator = count > MOST_CALLERS_SHOWN ? ", under ... > " : ", under ";
	for (size_t i = MIN(count, MOST_CALLERS_SHOWN); i-- > 0; separator = " > ")
		fprintf(out, "%s%s", separator,
			function_name(survey, finding->explanation.callers.items[i]));
	fputc('.', out);
	if (call->flags & CALL_UNFINISHED)
		fputs(" It had not ended when the recording did.", out);
	if (call->flags & CALL_UNWOUND)
		fputs(" An exception or a jump left it, perhaps earlier.", out);
	if (crosses_window(survey, call))
		fputs(" It crosses an edge of the window, and is shown whole.", out);
}

static void describe_cause(const struct survey *survey, const struct finding *finding, FILE *out)
{
	char time[DURATION_SIZE], count[GROUPED_SIZE];
	if (finding->median.function)
		fprintf(out, " The median of %s calls took %s.",
			text_grouped(finding->call_count, count),
			duration_format(finding->median.duration, time));
	else
		fputs(" It is the only call.", out);
	const struct causes *causes = &finding->causes;
	if (causes->function)
		fprintf(out, " Main cause: %s%s %s in %s.", duration_format(causes->extra, time),
			finding->median.function ? " more" : "",
			survey->catalog->run.flags & TRACED_SWITCHES ? causes->state : "spent",
			function_name(survey, causes->function));
}

static void print_for_people(const struct survey *survey, const struct finding *finding)
{
	char time[DURATION_SIZE];
	struct text_stream text;
	FILE *out = text_stream_open(&text);
	describe_origin(survey, finding, out);
	describe_cause(survey, finding, out);
	CLEANUP(free_memory) char *paragraph = text_stream_close(&text);
	if (finding->rank > 1)
		style_blank_line(survey->style);
	style_heading(survey->style, "%zu. %s: %s", finding->rank,
		      duration_format(finding->call->duration, time), finding->name);
	CLEANUP(free_memory) char *values = values_spell(finding->values.items, survey->catalog);
	if (*values)
		style_paragraph(survey->style, "With %s.", values);
	style_paragraph(survey->style, "%s", paragraph);
	if (!finding->causes.lines.count)
		return;

	struct table table = { survey->style };
	table_column(&table, "Extra", COLUMN_NUMBER, 0);
	table_column(&table, "Time", COLUMN_NUMBER, 1);
	table_column(&table, "Calls", COLUMN_NUMBER, 2);
	table_column(&table, "Median's time", COLUMN_NUMBER, 3);
	table_column(&table, "Calls", COLUMN_NUMBER, 4);
	table_column(&table, "Inside the call", COLUMN_FUNCTION, 0);
	ARRAY_FOR_EACH(line, finding->causes.lines) {
		table_change(&table, line->time - line->usual_time, UNIT_TIME);
		table_amount(&table, line->time, UNIT_TIME);
		line->is_function ? table_amount(&table, line->calls, UNIT_COUNT)
				  : table_text(&table, "");
		table_amount(&table, line->usual_time, UNIT_TIME);
		line->is_function ? table_amount(&table, line->usual_calls, UNIT_COUNT)
				  : table_text(&table, "");
		table_text(&table, line->name)->indent = INDENT * line->depth;
	}
	style_blank_line(survey->style);
	table_print(&table);
}

static struct error *print_call(struct survey *survey, size_t index)
{
	const struct timed_call *call = &survey->calls.items[index];
	struct finding finding = { index + 1, call, &survey->catalog->tracks.items[call->track],
				   function_name(survey, call->function) };
	struct error *error =
		find_median(survey, &finding)
			?: explain_call(survey->timeline, call,
					finding.median.function ? &finding.median : NULL,
					&finding.explanation);
	error = error ?: timeline_values_of(survey->timeline, call, &finding.values);
	if (!error) {
		finding.causes = causes_find(survey->catalog, &finding.explanation);
		if (survey->style->format == OUTPUT_JSON)
			print_json(survey, &finding);
		else if (survey->style->format == OUTPUT_CSV)
			add_csv_row(survey, &finding);
		else
			print_for_people(survey, &finding);
	}
	bytes_free(&finding.values);
	explanation_free(&finding.explanation);
	free(finding.causes.lines.items);
	return error;
}

static void begin(struct survey *survey)
{
	static const char *const titles[] = { "name", "start",	"duration", "median",
					      "pid",  "thread", "cause",    "cause_state" };
	if (survey->style->format == OUTPUT_JSON)
		fputs("{\"slowest\": [", survey->style->out);
	for (size_t i = 0; survey->style->format == OUTPUT_CSV && i < COUNT_OF(titles); i++)
		table_column(&survey->csv, titles[i], i == 0 || i > 5 ? COLUMN_TEXT : COLUMN_NUMBER,
			     0);
	if (survey->style->format == OUTPUT_CSV && survey->catalog->argument_names.count)
		table_column(&survey->csv, "arguments", COLUMN_TEXT, 0);
	if (!survey->calls.count)
		style_paragraph(survey->style, "There is no such call.");
}

static void end(struct survey *survey)
{
	FILE *out = survey->style->out;
	CLEANUP(free_profile) struct profile *notes = profile_new();
	timeline_add_notes(survey->catalog, notes);
	if (survey->style->format == OUTPUT_CSV)
		table_print(&survey->csv);
	if (survey->style->format == OUTPUT_JSON) {
		fputc(']', out);
		document_number(out, "lost_events", survey->catalog->run.lost_events);
		document_notes(out, (const struct profile *[]){ notes }, 1);
		fputs("}\n", out);
	}
	print_notes(survey->style, "", notes);
}

struct error *report_slowest(const struct style *style, const struct timeline *timeline,
			     const struct slowest_request *request)
{
	struct survey survey = { style, timeline, timeline_catalog(timeline), request,
				 .csv = { style } };
	struct error *error = find_calls(&survey);
	if (!error) {
		begin(&survey);
		for (size_t i = 0; i < survey.calls.count && !error; i++)
			error = print_call(&survey, i);
		end(&survey);
	}
	summary_free(&survey.summary);
	free(survey.calls.items);
	return error;
}
