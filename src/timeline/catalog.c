#include "timeline/catalog.h"

#include <string.h>

// A reader skips kinds that it does not know, and whatever follows the fields that it does.
enum entry_kind {
	ENTRY_RUN = 1,
	ENTRY_MODULE,
	ENTRY_FUNCTION,
	ENTRY_TRACK,
	ENTRY_SNAPSHOT,
	ENTRY_NOTE,
	ENTRY_ARGUMENT_NAME,
};

#define MOST_LEVELS 32

static char *copy_text(const char *text)
{
	return copy_bytes(text, strlen(text));
}

void catalog_init(struct catalog *catalog, const char *command)
{
	*catalog = (struct catalog){ .run.command = copy_text(command) };
	ARRAY_ADD(catalog->functions, { copy_text("(more callers)"), copy_text(""), copy_text(""),
					.module = NO_MODULE });
}

static void free_module(struct trace_module *module)
{
	free(module->path);
	free(module->build_id);
}

static void free_function(struct trace_function *function)
{
	free(function->name);
	free(function->symbol);
	free(function->file);
}

static void free_track(struct trace_track *track)
{
	free(track->name);
	free(track->command);
}

static void free_snapshot(struct trace_snapshot *snapshot)
{
	free(snapshot->reason);
}

#define FREE_LIST(list, free_entry)         \
	do {                                \
		ARRAY_FOR_EACH(entry, list) \
			free_entry(entry);  \
		free((list).items);         \
	} while (0)

void catalog_free(struct catalog *catalog)
{
	free(catalog->run.command);
	FREE_LIST(catalog->modules, free_module);
	FREE_LIST(catalog->functions, free_function);
	FREE_LIST(catalog->tracks, free_track);
	FREE_LIST(catalog->snapshots, free_snapshot);
	FREE_LIST(catalog->notes, free_memory);
	FREE_LIST(catalog->argument_names, free_memory);
}

void catalog_note(struct catalog *catalog, char *sentence)
{
	ARRAY_FOR_EACH(note, catalog->notes) {
		if (strcmp(*note, sentence) == 0) {
			free(sentence);
			return;
		}
	}
	ARRAY_ADD(catalog->notes, sentence);
}

struct catalog_counts catalog_counts(const struct catalog *catalog)
{
	return (struct catalog_counts){ catalog->modules.count,	 catalog->functions.count,
					catalog->tracks.count,	 catalog->snapshots.count,
					catalog->notes.count,	 catalog->argument_names.count,
					catalog->run.lost_events };
}

void stretch_encode(const struct stretch *stretch, struct bytes *out)
{
	BYTES_ADD_NUMBERS(out, stretch->offset, stretch->start, stretch->end - stretch->start,
			  stretch->least_depth, stretch->level);
}

struct stretch stretch_decode(struct byte_reader *reader)
{
	struct stretch stretch = { .offset = read_number(reader) };
	stretch.start = read_below(reader, TIME_LIMIT);
	stretch.end = stretch.start + read_below(reader, TIME_LIMIT - stretch.start);
	stretch.least_depth = read_number(reader);
	stretch.level = read_below(reader, MOST_LEVELS);
	return stretch;
}

static void encode_run(const struct trace_run *run, struct bytes *out)
{
	bytes_add_text(out, run->command);
	BYTES_ADD_NUMBERS(out, run->epoch_start, run->monotonic_start, run->lost_events,
			  run->call_cost, run->min_time, run->flight_size, run->flags, run->ending);
}

static void decode_run(struct byte_reader *reader, struct trace_run *run)
{
	free(run->command);
	run->command = copy_text(read_text(reader));
	run->epoch_start = read_number(reader);
	run->monotonic_start = read_number(reader);
	run->lost_events = read_number(reader);
	run->call_cost = read_number(reader);
	run->min_time = read_number(reader);
	run->flight_size = read_number(reader);
	run->flags = read_number(reader);
	run->ending = reader->at < reader->end ? read_number(reader) : 0;
}

static void encode_module(const struct trace_module *module, struct bytes *out)
{
	bytes_add_text(out, module->path);
	bytes_add_text(out, module->build_id);
	BYTES_ADD_NUMBERS(out, module->start, module->end, module->is_pic);
}

static struct trace_module decode_module(struct byte_reader *reader)
{
	struct trace_module module = { .path = copy_text(read_text(reader)) };
	module.build_id = copy_text(read_text(reader));
	module.start = read_number(reader);
	module.end = read_number(reader);
	module.is_pic = read_number(reader);
	return module;
}

static void encode_function(const struct trace_function *function, struct bytes *out)
{
	bytes_add_text(out, function->name);
	bytes_add_text(out, function->symbol);
	bytes_add_text(out, function->file);
	BYTES_ADD_NUMBERS(out, function->line, (uint32_t)(function->module + 1), function->address,
			  function->muted);
}

static struct trace_function decode_function(struct byte_reader *reader,
					     const struct catalog *catalog)
{
	struct trace_function function = { .name = copy_text(read_text(reader)) };
	function.symbol = copy_text(read_text(reader));
	function.file = copy_text(read_text(reader));
	function.line = read_number(reader);
	function.module = read_below(reader, catalog->modules.count + 1) - 1;
	function.address = read_number(reader);
	function.muted = read_number(reader);
	return function;
}

static void encode_track(const struct trace_track *track, struct bytes *out)
{
	BYTES_ADD_NUMBERS(out, track->pid, track->tid, track->fiber, track->depth);
	bytes_add_text(out, track->name);
	bytes_add_text(out, track->command);
	stretch_encode(&track->root, out);
}

static struct trace_track decode_track(struct byte_reader *reader)
{
	struct trace_track track = { .pid = read_number(reader) };
	track.tid = read_number(reader);
	track.fiber = read_number(reader);
	track.depth = read_number(reader);
	track.name = copy_text(read_text(reader));
	track.command = copy_text(read_text(reader));
	track.root = stretch_decode(reader);
	return track;
}

static void encode_snapshot(const struct trace_snapshot *snapshot, struct bytes *out)
{
	const struct timed_call *call = &snapshot->call;
	bytes_add_text(out, snapshot->reason);
	BYTES_ADD_NUMBERS(out, snapshot->time, call->duration, call->track, call->function,
			  call->depth, call->flags, call->start, call->end - call->start);
}

static struct trace_snapshot decode_snapshot(struct byte_reader *reader,
					     const struct catalog *catalog)
{
	struct trace_snapshot snapshot = { .reason = copy_text(read_text(reader)) };
	struct timed_call *call = &snapshot.call;
	snapshot.time = read_number(reader);
	call->duration = read_number(reader);
	call->track = read_below(reader, call->duration ? catalog->tracks.count : 1);
	call->function = read_below(reader, catalog->functions.count);
	call->depth = read_number(reader);
	call->flags = read_number(reader);
	call->start = read_below(reader, TIME_LIMIT);
	call->end = call->start + read_below(reader, TIME_LIMIT);
	return snapshot;
}

static void encode_text(char *const *text, struct bytes *out)
{
	bytes_add_text(out, *text);
}

#define ENCODE_LIST(list, kind, encode)                                        \
	for (size_t index = from.list; index < catalog->list.count; index++) { \
		size_t part = bytes_begin_part(out, kind);                     \
		bytes_add_number(out, index);                                  \
		encode(&catalog->list.items[index], out);                      \
		bytes_end_sized(out, part);                                    \
	}

void catalog_encode(const struct catalog *catalog, struct catalog_counts from, struct bytes *out)
{
	size_t run = bytes_begin_part(out, ENTRY_RUN);
	encode_run(&catalog->run, out);
	bytes_end_sized(out, run);
	ENCODE_LIST(modules, ENTRY_MODULE, encode_module)
	ENCODE_LIST(functions, ENTRY_FUNCTION, encode_function)
	ENCODE_LIST(tracks, ENTRY_TRACK, encode_track)
	ENCODE_LIST(snapshots, ENTRY_SNAPSHOT, encode_snapshot)
	ENCODE_LIST(notes, ENTRY_NOTE, encode_text)
	ENCODE_LIST(argument_names, ENTRY_ARGUMENT_NAME, encode_text)
}

#define DECODE_INTO(list, free_entry, decoded)                      \
	do {                                                        \
		size_t index = read_below(entry, (list).count + 1); \
		if (index == (list).count)                          \
			ARRAY_ADD(list, { 0 });                     \
		free_entry(&(list).items[index]);                   \
		(list).items[index] = (decoded);                    \
	} while (0)

static void decode_entry(uint64_t kind, struct byte_reader *entry, struct catalog *catalog)
{
	if (kind == ENTRY_RUN)
		decode_run(entry, &catalog->run);
	else if (kind == ENTRY_MODULE)
		DECODE_INTO(catalog->modules, free_module, decode_module(entry));
	else if (kind == ENTRY_FUNCTION)
		DECODE_INTO(catalog->functions, free_function, decode_function(entry, catalog));
	else if (kind == ENTRY_TRACK)
		DECODE_INTO(catalog->tracks, free_track, decode_track(entry));
	else if (kind == ENTRY_SNAPSHOT)
		DECODE_INTO(catalog->snapshots, free_snapshot, decode_snapshot(entry, catalog));
	else if (kind == ENTRY_NOTE)
		DECODE_INTO(catalog->notes, free_memory, copy_text(read_text(entry)));
	else if (kind == ENTRY_ARGUMENT_NAME)
		DECODE_INTO(catalog->argument_names, free_memory, copy_text(read_text(entry)));
}

bool catalog_decode(const struct bytes *bytes, struct catalog *catalog)
{
	struct byte_reader reader = reader_of(bytes);
	while (reader.at < reader.end) {
		uint64_t kind = read_number(&reader);
		struct byte_reader entry = read_sized(&reader);
		decode_entry(kind, &entry, catalog);
		reader_require(&reader, !entry.failed);
	}
	return !reader.failed;
}
