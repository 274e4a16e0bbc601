#include "formats/chrome.h"

#include "base/json.h"

#include <inttypes.h>

struct chrome_writer {
	FILE *out;
	const struct excerpt *excerpt;
	const struct excerpt_track *track;
	const char *separator;
};

// Leaves the event's object open. Its time is in microseconds, with every nanosecond spelled out.
static void open_event(struct chrome_writer *writer, char phase, uint64_t time, const char *name)
{
	fprintf(writer->out,
		"%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":%" PRIu64 ".%03u,\"name\":",
		writer->separator, phase, writer->track->track->pid, writer->track->tid,
		time / 1000, (unsigned)(time % 1000));
	json_put_string(writer->out, name);
	writer->separator = ",";
}

static void put_label(struct chrome_writer *writer, const char *kind, const char *text)
{
	open_event(writer, 'M', 0, kind);
	fputs(",\"args\":{\"name\":", writer->out);
	json_put_string(writer->out, text);
	fputs("}}", writer->out);
}

static void put_pause(struct chrome_writer *writer, const struct trace_event *event)
{
	CLEANUP(free_memory) char *name = format_text("[%s]", pause_name(event->pause));
	open_event(writer, 'B', event->time, name);
	fputc('}', writer->out);
	open_event(writer, 'E', event->time + event->duration, name);
}

static void put_argument(FILE *out, bool is_first, const char *name, const char *text)
{
	fputs(is_first ? ",\"args\":{" : ",", out);
	json_put_string(out, name);
	fputc(':', out);
	json_put_string(out, text);
}

// Values are strings, since a viewer would round a large number.
static void put_arguments(struct chrome_writer *writer, const struct trace_event *event)
{
	unsigned count = 0;
	for (struct value_cursor at = excerpt_values(writer->track, event); values_next(&at);) {
		CLEANUP(free_memory) char *text = value_as_text(&at.value);
		put_argument(writer->out, !count++, at.name, text);
	}
	if (event->kind == TRACE_EXIT && excerpt_ending(event))
		put_argument(writer->out, !count++, "end", excerpt_ending(event));
	if (count)
		fputc('}', writer->out);
}

// Pairs of B and E, unlike X events, keep their nesting where times are equal.
static struct error *put_event(void *context, const struct trace_event *event)
{
	struct chrome_writer *writer = context;
	if (event->kind == TRACE_MARK) {
		open_event(writer, 'i', event->time, event->text);
		fputs(",\"s\":\"t\"", writer->out);
	} else if (event->kind == TRACE_PAUSE) {
		put_pause(writer, event);
	} else {
		open_event(writer, event->kind == TRACE_ENTER ? 'B' : 'E', event->time,
			   writer->excerpt->functions.items[event->function].function->name);
		put_arguments(writer, event);
	}
	fputc('}', writer->out);
	return NULL;
}

struct error *chrome_write(FILE *out, struct excerpt *excerpt)
{
	struct chrome_writer writer = { out, excerpt, .separator = "" };
	fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
	ARRAY_FOR_EACH(track, excerpt->tracks) {
		writer.track = track;
		put_label(&writer, "process_name", track->track->command);
		put_label(&writer, "thread_name", track->name);
		struct error *error = excerpt_walk(excerpt, track, put_event, &writer);
		if (error)
			return error;
	}
	fputs("\n]}\n", out);
	return NULL;
}
