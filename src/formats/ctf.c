#include "formats/ctf.h"

#include "base/names.h"
#include "base/text.h"
#include "formats/ctf_stream.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A trace keeps link-time addresses, so modules are given a load address here, the same in each
// process. Blocks of <everycall.h> and code outside any module are numbered apart from those.
#define FIRST_BASE 0x7f0000000000ul
#define BASE_ALIGNMENT 0x10000000ul
#define FIRST_BLOCK_ADDRESS 0xec00000000000000ul

struct loaded_module {
	const struct trace_module *module;
	uint64_t bias; // 0 for one that stays at its link-time addresses.
};

struct ctf_writer {
	struct excerpt *excerpt;
	ARRAY_OF(struct loaded_module) modules;
	uint64_t next_base;
	uint64_t *addresses; // Of each function.
	uint64_t origin;     // The clock at time 0, which leaves room for the state dump before it.
	struct ctf_stream stream;
	const struct excerpt_track *track;
	struct ctf_context context;
};

static uint64_t load_module(struct ctf_writer *writer, const struct trace_module *module)
{
	bool stays = !module->is_pic;
	ARRAY_FOR_EACH(loaded, writer->modules) {
		if (loaded->module == module)
			return loaded->bias;
		stays &= loaded->bias != 0;
	}
	ARRAY_ADD(writer->modules, { module, stays ? 0 : writer->next_base });
	if (!stays)
		writer->next_base += (module->end / BASE_ALIGNMENT + 1) * BASE_ALIGNMENT;
	return writer->modules.items[writer->modules.count - 1].bias;
}

static void assign_addresses(struct ctf_writer *writer)
{
	writer->addresses = allocate(writer->excerpt->functions.count, sizeof(uint64_t));
	for (size_t i = 0; i < writer->excerpt->functions.count; i++) {
		const struct excerpt_function *entry = &writer->excerpt->functions.items[i];
		writer->addresses[i] = entry->module ? load_module(writer, entry->module) +
							       entry->function->address
						     : FIRST_BLOCK_ADDRESS + i;
	}
}

static void set_context(struct ctf_writer *writer, const struct excerpt_track *track)
{
	writer->track = track;
	writer->context = (struct ctf_context){ track->track->pid, track->tid };
	memcpy(writer->context.name, track->name,
	       text_fitting_length(track->name, sizeof(writer->context.name) - 1));
}

static void begin_dump_event(struct ctf_writer *writer, enum ctf_event event)
{
	ctf_begin_event(&writer->stream, event, writer->origin - 1, &writer->context);
}

static void dump_module(struct ctf_writer *writer, const struct loaded_module *loaded)
{
	const struct trace_module *module = loaded->module;
	struct ctf_stream *stream = &writer->stream;
	uint64_t base = loaded->bias ?: module->start;
	size_t id_size = strlen(module->build_id) / 2;
	begin_dump_event(writer, CTF_MODULE);
	ctf_put_number(stream, base);
	ctf_put_number(stream, loaded->bias + module->end - base);
	ctf_put_text(stream, module->path);
	ctf_put_byte(stream, loaded->bias != 0);
	ctf_put_byte(stream, id_size != 0);
	ctf_put_byte(stream, false); // No debug link.
	if (!id_size)
		return;
	begin_dump_event(writer, CTF_BUILD_ID);
	ctf_put_number(stream, base);
	ctf_put_number(stream, id_size);
	for (const char *digits = module->build_id; id_size--; digits += 2)
		ctf_put_byte(stream, strtoul((char[]){ digits[0], digits[1], 0 }, NULL, 16));
}

static void dump_state(struct ctf_writer *writer)
{
	const struct excerpt *excerpt = writer->excerpt;
	CLEANUP(names_free) struct names processes = { 0 };
	ARRAY_FOR_EACH(track, excerpt->tracks) {
		size_t known = processes.all.count;
		if (names_add_bytes(&processes, &track->track->pid, sizeof(uint32_t)) < known)
			continue;
		set_context(writer, track);
		begin_dump_event(writer, CTF_DUMP_START);
		ARRAY_FOR_EACH(loaded, writer->modules)
			dump_module(writer, loaded);
		begin_dump_event(writer, CTF_DUMP_END);
	}
	for (size_t i = 0; i < excerpt->functions.count; i++) {
		begin_dump_event(writer, CTF_FUNCTION);
		ctf_put_number(&writer->stream, writer->addresses[i]);
		ctf_put_text(&writer->stream, excerpt->functions.items[i].function->name);
	}
}

static void put_values(struct ctf_writer *writer, const struct trace_event *event)
{
	for (struct value_cursor at = excerpt_values(writer->track, event); values_next(&at);) {
		CLEANUP(free_memory) char *text = value_as_text(&at.value);
		ctf_begin_event(&writer->stream, CTF_ARGUMENT, writer->origin + event->time,
				&writer->context);
		ctf_put_text(&writer->stream, at.name);
		ctf_put_text(&writer->stream, text);
	}
}

static struct error *put_event(void *context, const struct trace_event *event)
{
	static const enum ctf_event kinds[] = { [TRACE_ENTER] = CTF_ENTRY,
						[TRACE_EXIT] = CTF_EXIT,
						[TRACE_MARK] = CTF_MARK,
						[TRACE_PAUSE] = CTF_PAUSE };
	struct ctf_writer *writer = context;
	struct ctf_stream *stream = &writer->stream;
	bool is_call = event->kind == TRACE_ENTER || event->kind == TRACE_EXIT;
	writer->context.address = is_call ? writer->addresses[event->function] : 0;
	if (event->kind == TRACE_EXIT)
		put_values(writer, event);
	ctf_begin_event(stream, kinds[event->kind], writer->origin + event->time, &writer->context);
	if (event->kind == TRACE_ENTER) {
		ctf_put_number(stream, writer->context.address);
		put_values(writer, event);
	} else if (event->kind == TRACE_MARK) {
		ctf_put_text(stream, event->text);
	} else if (event->kind == TRACE_PAUSE) {
		ctf_put_text(stream, pause_name(event->pause));
		ctf_put_number(stream, event->duration);
	}
	return NULL;
}

static int compare_starts(const void *a, const void *b)
{
	const struct excerpt_track *first = a, *second = b;
	return ORDER(first->shift + first->track->root.start,
		     second->shift + second->track->root.start);
}

// Readers open every file at once, so tracks that do not overlap in time share one.
static struct error *put_waiting_tracks(struct ctf_writer *writer, bool *is_written, size_t *left)
{
	struct error *error = NULL;
	uint64_t free_from = 0;
	for (size_t i = 0; i < writer->excerpt->tracks.count && !error; i++) {
		const struct excerpt_track *track = &writer->excerpt->tracks.items[i];
		if (is_written[i] || track->shift + track->track->root.start < free_from)
			continue;
		is_written[i] = true;
		--*left;
		free_from = track->shift + track->track->root.end;
		set_context(writer, track);
		error = excerpt_walk(writer->excerpt, track, put_event, writer);
	}
	return error;
}

static struct error *write_streams(struct ctf_writer *writer, const char *directory)
{
	size_t left = writer->excerpt->tracks.count;
	CLEANUP(free_memory) bool *is_written = allocate(left, sizeof(bool));
	ARRAY_SORT(writer->excerpt->tracks, compare_starts);
	for (uint64_t number = 0; left || !number; number++) {
		struct error *error = ctf_stream_open(directory, number, &writer->stream);
		if (error)
			return error;
		if (!number)
			dump_state(writer);
		error = put_waiting_tracks(writer, is_written, &left);
		struct error *closing = ctf_stream_close(&writer->stream);
		if (error)
			error_free(closing);
		if (error || closing)
			return error ?: closing;
	}
	return NULL;
}

static struct error *write_files(const char *directory, struct excerpt *excerpt)
{
	struct ctf_writer writer = { excerpt, .next_base = FIRST_BASE,
				     .origin = MAX(excerpt->monotonic_start, 1) };
	assign_addresses(&writer);
	uint64_t offset = excerpt->epoch_start - MIN(excerpt->epoch_start, writer.origin);
	struct error *error =
		ctf_write_metadata(directory, offset) ?: write_streams(&writer, directory);
	free(writer.addresses);
	free(writer.modules.items);
	return error;
}

static bool is_own_file(const char *name)
{
	return text_matches_any("metadata,everycall_*", name);
}

static bool is_replaceable(const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return errno == ENOENT;
	bool all_own = true;
	for (struct dirent *entry; all_own && (entry = readdir(directory));)
		all_own = is_own_file(entry->d_name) || text_matches_any(".,..", entry->d_name);
	closedir(directory);
	return all_own;
}

static void remove_export(const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return;
	for (struct dirent *entry; (entry = readdir(directory));)
		if (is_own_file(entry->d_name))
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
	rmdir(path);
}

struct error *ctf_write(const char *directory, struct excerpt *excerpt)
{
	if (!is_replaceable(directory))
		return error_new("%s exists, and is not an empty directory or an earlier export",
				 directory);
	CLEANUP(free_memory) char *path = realpath(directory, NULL) ?: format_text("%s", directory);
	for (size_t length = strlen(path); length > 1 && path[length - 1] == '/';)
		path[--length] = 0;
	CLEANUP(free_memory) char *fresh = format_text("%s.new-%d", path, getpid());
	CLEANUP(free_memory) char *older = format_text("%s.old-%d", path, getpid());
	if (mkdir(fresh, 0777) != 0)
		return error_from_errno("cannot write %s", directory);
	struct error *error = write_files(fresh, excerpt);
	if (!error && ((rename(path, older) != 0 && errno != ENOENT) || rename(fresh, path) != 0)) {
		error = error_from_errno("cannot write %s", directory);
		rename(older, path);
	}
	remove_export(error ? fresh : older);
	return error;
}
