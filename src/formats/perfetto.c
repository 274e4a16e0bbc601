#include "formats/perfetto.h"

#include "base/text.h"
#include "perfetto.pb-c.h"

// A thread's track is named by its process and thread ids, and a process's by the first alone.
#define TRACK_ID(pid, tid) ((uint64_t)(tid) << 32 | (pid))

struct perfetto_writer {
	ProtobufCBuffer buffer; // First, so that its callback can find the rest.
	FILE *out;
	const struct excerpt *excerpt;
	bool *is_interned; // For each function.
	const struct excerpt_track *track;
	uint64_t track_id;
	ARRAY_OF(Perfetto__DebugAnnotation *) annotations; // For the next event.
};

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	fwrite_unlocked(bytes, 1, size, ((struct perfetto_writer *)buffer)->out);
}

// Traces of one packet each, end to end, are one trace.
static void put_packet(struct perfetto_writer *writer, Perfetto__TracePacket *packet)
{
	packet->has_trusted_packet_sequence_id = true;
	packet->trusted_packet_sequence_id = 1;
	Perfetto__Trace trace = PERFETTO__TRACE__INIT;
	trace.n_packet = 1;
	trace.packet = &packet;
	perfetto__trace__pack_to_buffer(&trace, &writer->buffer);
}

static void put_descriptor(struct perfetto_writer *writer, uint64_t id,
			   Perfetto__ProcessDescriptor *process, Perfetto__ThreadDescriptor *thread)
{
	Perfetto__TrackDescriptor descriptor = PERFETTO__TRACK_DESCRIPTOR__INIT;
	descriptor.has_uuid = true;
	descriptor.uuid = id;
	descriptor.process = process;
	descriptor.thread = thread;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	packet.track_descriptor = &descriptor;
	put_packet(writer, &packet);
}

static void begin_track(struct perfetto_writer *writer, const struct excerpt_track *track)
{
	CLEANUP(free_memory) char *command = text_printable(track->track->command);
	Perfetto__ProcessDescriptor process = PERFETTO__PROCESS_DESCRIPTOR__INIT;
	Perfetto__ThreadDescriptor thread = PERFETTO__THREAD_DESCRIPTOR__INIT;
	process.has_pid = thread.has_pid = thread.has_tid = true;
	process.pid = thread.pid = track->track->pid;
	process.process_name = command;
	thread.tid = track->tid;
	thread.thread_name = track->name;
	writer->track = track;
	writer->track_id = TRACK_ID(track->track->pid, track->tid);
	put_descriptor(writer, TRACK_ID(track->track->pid, 0), &process, NULL);
	put_descriptor(writer, writer->track_id, NULL, &thread);
}

static void put_track_event(struct perfetto_writer *writer, uint64_t time,
			    Perfetto__TrackEvent__Type type, Perfetto__TrackEvent *event,
			    Perfetto__InternedData *interned)
{
	event->has_type = event->has_track_uuid = true;
	event->type = type;
	event->track_uuid = writer->track_id;
	event->n_debug_annotations = writer->annotations.count;
	event->debug_annotations = writer->annotations.items;
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	packet.has_timestamp = true;
	packet.timestamp = time;
	packet.track_event = event;
	packet.interned_data = interned;
	packet.has_sequence_flags = event->has_name_iid;
	packet.sequence_flags = PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_NEEDS_INCREMENTAL_STATE;
	put_packet(writer, &packet);
	ARRAY_FOR_EACH(annotation, writer->annotations) {
		free((*annotation)->name);
		free((*annotation)->string_value);
		free(*annotation);
	}
	writer->annotations.count = 0;
}

// Perfetto sorts packets by time only after it has read their names, so any packet may bring one.
static void put_entry(struct perfetto_writer *writer, uint64_t time, uint32_t function)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	Perfetto__EventName name = PERFETTO__EVENT_NAME__INIT, *names = &name;
	Perfetto__InternedData interned = PERFETTO__INTERNED_DATA__INIT;
	event.has_name_iid = name.has_iid = true;
	event.name_iid = name.iid = function + 1;
	if (!writer->is_interned[function]) {
		writer->is_interned[function] = true;
		name.name =
			text_printable(writer->excerpt->functions.items[function].function->name);
		interned.n_event_names = 1;
		interned.event_names = &names;
	}
	put_track_event(writer, time, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN, &event,
			name.name ? &interned : NULL);
	free(name.name);
}

static void put_exit(struct perfetto_writer *writer, uint64_t time)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	put_track_event(writer, time, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_END, &event, NULL);
}

// Takes the text.
static void annotate(struct perfetto_writer *writer, const char *name, char *text)
{
	Perfetto__DebugAnnotation *annotation = allocate(1, sizeof(*annotation));
	perfetto__debug_annotation__init(annotation);
	annotation->name = text_printable(name);
	annotation->string_value = text;
	ARRAY_ADD(writer->annotations, annotation);
}

static void annotate_call(struct perfetto_writer *writer, const struct trace_event *event)
{
	for (struct value_cursor at = excerpt_values(writer->track, event); values_next(&at);)
		annotate(writer, at.name, value_as_text(&at.value));
	if (event->kind == TRACE_EXIT && excerpt_ending(event))
		annotate(writer, "end", format_text("%s", excerpt_ending(event)));
}

// Takes the name.
static void put_named(struct perfetto_writer *writer, uint64_t time,
		      Perfetto__TrackEvent__Type type, char *name)
{
	Perfetto__TrackEvent event = PERFETTO__TRACK_EVENT__INIT;
	event.name = name;
	put_track_event(writer, time, type, &event, NULL);
	free(name);
}

static struct error *put_event(void *writer, const struct trace_event *event)
{
	if (event->kind == TRACE_ENTER) {
		annotate_call(writer, event);
		put_entry(writer, event->time, event->function);
	} else if (event->kind == TRACE_EXIT) {
		annotate_call(writer, event);
		put_exit(writer, event->time);
	} else if (event->kind == TRACE_MARK) {
		put_named(writer, event->time, PERFETTO__TRACK_EVENT__TYPE__TYPE_INSTANT,
			  text_printable(event->text));
	} else {
		put_named(writer, event->time, PERFETTO__TRACK_EVENT__TYPE__TYPE_SLICE_BEGIN,
			  format_text("[%s]", pause_name(event->pause)));
		put_exit(writer, event->time + event->duration);
	}
	return NULL;
}

struct error *perfetto_write(FILE *out, struct excerpt *excerpt)
{
	CLEANUP(free_memory) bool *is_interned = allocate(excerpt->functions.count, sizeof(bool));
	struct perfetto_writer writer = { { append }, out, excerpt, is_interned };
	Perfetto__TracePacket first = PERFETTO__TRACE_PACKET__INIT;
	first.has_sequence_flags = true;
	first.sequence_flags =
		PERFETTO__TRACE_PACKET__SEQUENCE_FLAGS__SEQ_INCREMENTAL_STATE_CLEARED;
	put_packet(&writer, &first);

	struct error *error = NULL;
	for (size_t i = 0; i < excerpt->tracks.count && !error; i++) {
		begin_track(&writer, &excerpt->tracks.items[i]);
		error = excerpt_walk(excerpt, &excerpt->tracks.items[i], put_event, &writer);
	}
	free(writer.annotations.items);
	return error;
}
