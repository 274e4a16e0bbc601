#include "trace/steering.h"

#include "base/text.h"

void trace_steering_start(struct trace_steering *steering, struct drain *drain, int waiter,
			  int program)
{
	*steering = (struct trace_steering){ drain,
					     program,
					     { control_listen(waiter), control_listen(program) },
					     .dump.connection = -1 };
}

static struct archive *archive_of(const struct trace_steering *steering)
{
	return &steering->drain->recording.lanes.archive;
}

static void answer_status(const struct trace_steering *steering, struct control_message *message)
{
	const struct archive *archive = archive_of(steering);
	const struct trace_source *source = &archive->writer.source;
	CLEANUP(free_memory) char *command = text_printable(source->catalog.run.command);
	CLEANUP(free_memory)
	char *text =
		format_text("PID %d: %.2000s\ninstrumentation: %s\nthreads: %zu\nsnapshots: %zu\n"
			    "lost events: %lu\nbytes written: %lu\n",
			    steering->program, command, archive->is_discarding ? "off" : "on",
			    steering->drain->threads.count, source->catalog.snapshots.count,
			    source->catalog.run.lost_events, source->file.size);
	control_answer(message, true, text);
}

static void set_discarding(struct trace_steering *steering, bool is_discarding)
{
	struct archive *archive = archive_of(steering);
	drain_cut(steering->drain, true);
	archive->is_discarding = is_discarding;
	if (is_discarding)
		catalog_note(
			&archive->writer.source.catalog,
			format_text("Recording was turned off for a while by everycall control."));
}

static void obey(struct trace_steering *steering, struct control_message *message)
{
	struct drain *drain = steering->drain;
	struct archive *archive = archive_of(steering);
	drain_round(drain);
	switch (message->action) {
	case CONTROL_STATUS:
		answer_status(steering, message);
		return;
	case CONTROL_DUMP:
		drain_snapshot(
			drain,
			(struct trace_snapshot){
				drain->time,
				format_text("%s", *message->text ? message->text
								 : "everycall control --dump") });
		steering->dump = *message;
		return;
	case CONTROL_ZERO:
		if (!archive->config->flight_size) {
			control_answer(
				message, false,
				"its calls are in the file already; --zero needs trace --flight");
			return;
		}
		drain_cut(drain, true);
		archive_forget(archive);
		break;
	default:
		set_discarding(steering, message->action == CONTROL_STOP);
	}
	control_answer(message, true, "");
}

static void answer_dump(struct trace_steering *steering)
{
	struct archive *archive = archive_of(steering);
	if (steering->dump.connection < 0 || archive->saved.oldest)
		return;
	archive->failure = archive->failure ?: writer_save_catalog(&archive->writer);
	control_answer(&steering->dump, !archive->failure,
		       archive->failure ? error_text(archive->failure) : "");
}

void trace_steering_poll(struct trace_steering *steering)
{
	struct control_message message;
	for (size_t i = 0; i < COUNT_OF(steering->listeners); i++)
		if (steering->dump.connection < 0 &&
		    control_accept(steering->listeners[i], &message))
			obey(steering, &message);
	answer_dump(steering);
}

void trace_steering_stop(struct trace_steering *steering)
{
	answer_dump(steering);
	for (size_t i = 0; i < COUNT_OF(steering->listeners); i++)
		close_fd(&steering->listeners[i]);
}
