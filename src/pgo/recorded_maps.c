#include "pgo/recorded_maps.h"

#include "base/log.h"
#include "base/text.h"
#include "symbols/build_id.h"

#include <string.h>

#define MOST_LISTED_FILES 8

void recorded_maps_start(struct recorded_maps *maps, const struct binary *binary,
			 const char *mapped_as)
{
	*maps = (struct recorded_maps){ binary, mapped_as, realpath(binary->path, NULL) };
	// A file that cannot be moved needs no mapping to be found.
	ARRAY_FOR_EACH(section, binary->code.sections)
		if (!binary->is_relocatable)
			address_space_map(&maps->of_binary,
					  (struct mapping){ section->start,
							    section->start + section->size,
							    .is_of_binary = true });
}

void recorded_maps_free(struct recorded_maps *maps)
{
	ARRAY_FOR_EACH(process, maps->processes)
		free(process->items);
	free(maps->processes.items);
	free(maps->process_of_task.items);
	free(maps->of_binary.items);
	free(maps->of_other_files.items);
	free(maps->file_has_same_id.items);
	free(maps->real_path);
	names_free(&maps->task_ids);
	names_free(&maps->files);
}

static void assign_task(struct recorded_maps *maps, uint32_t id, uint32_t process)
{
	uint32_t task = names_add_bytes(&maps->task_ids, &id, sizeof(id));
	if (task == maps->process_of_task.count)
		ARRAY_ADD(maps->process_of_task, process);
	maps->process_of_task.items[task] = process;
}

static uint32_t new_process(struct recorded_maps *maps, uint32_t pid)
{
	ARRAY_ADD(maps->processes, { 0 });
	assign_task(maps, pid, maps->processes.count - 1);
	return maps->processes.count - 1;
}

static uint32_t process_number(struct recorded_maps *maps, uint32_t pid)
{
	const address_space *known = recorded_maps_process(maps, pid);
	return known ? known - maps->processes.items : new_process(maps, pid);
}

const address_space *recorded_maps_process(const struct recorded_maps *maps, uint32_t id)
{
	uint32_t task;
	return names_find_bytes(&maps->task_ids, &id, sizeof(id), &task)
		       ? &maps->processes.items[maps->process_of_task.items[task]]
		       : NULL;
}

void recorded_maps_fork(struct recorded_maps *maps, uint32_t pid, uint32_t tid, uint32_t parent_pid)
{
	if (tid != pid) {
		assign_task(maps, tid, process_number(maps, pid));
		return;
	}
	uint32_t parent = process_number(maps, parent_pid), child = new_process(maps, pid);
	ARRAY_FOR_EACH(mapping, maps->processes.items[parent])
		ARRAY_ADD(maps->processes.items[child], *mapping);
}

// Older versions of perf pad a short id with zeros.
static bool is_same_id(const char *recorded, const char *own)
{
	const char *rest = text_after(recorded, own);
	return rest && !rest[strspn(rest, "0")];
}

// Lists the file. It may still be there, and then tells its id.
static bool file_has_same_id(struct recorded_maps *maps, const char *path)
{
	uint32_t file = names_add(&maps->files, path);
	if (file == maps->file_has_same_id.count) {
		const char *own = image_build_id(maps->binary->image);
		CLEANUP(free_memory) char *id = own && *path == '/' ? build_id_of_file(path) : NULL;
		ARRAY_ADD(maps->file_has_same_id, id && is_same_id(id, own));
	}
	return maps->file_has_same_id.items[file];
}

static bool is_binary(struct recorded_maps *maps, const struct mmap_event *event)
{
	const char *name = text_base_name(event->path),
		   *own_id = image_build_id(maps->binary->image);
	bool is_same_file = file_has_same_id(maps, event->path);
	if (maps->mapped_as)
		return strcmp(event->path, maps->mapped_as) == 0 ||
		       strcmp(name, maps->mapped_as) == 0;
	bool has_name = strcmp(name, text_base_name(maps->binary->path)) == 0 ||
			(maps->real_path && strcmp(name, text_base_name(maps->real_path)) == 0);
	if (!event->build_id || !own_id)
		return has_name || is_same_file;
	bool has_id = is_same_id(event->build_id, own_id);
	maps->has_other_build |= has_name && !has_id;
	return has_id;
}

void recorded_maps_add(struct recorded_maps *maps, const struct mmap_event *event)
{
	uint64_t link_address = 0;
	bool is_of_binary =
		is_binary(maps, event) &&
		image_address_of_offset(maps->binary->image, event->offset, &link_address);
	struct mapping mapping = { event->start, event->start + event->size,
				   event->start - link_address, event->pid, is_of_binary };
	if (mapping.end <= mapping.start)
		return;
	uint32_t process = process_number(maps, event->pid);
	assign_task(maps, event->tid, process);
	address_space_map(&maps->processes.items[process], mapping);
	if (is_of_binary)
		address_space_map(&maps->of_binary, mapping);
	else
		ARRAY_ADD(maps->of_other_files, mapping);
	maps->has_binary |= is_of_binary;
}

bool recorded_maps_collide(const struct recorded_maps *maps)
{
	ARRAY_FOR_EACH(other, maps->of_other_files) {
		const struct mapping *own =
			address_space_find(&maps->of_binary, other->start, other->end);
		if (own && own->pid != other->pid)
			return true;
	}
	return false;
}

struct candidate {
	size_t distance;
	const char *path;
};

static int nearest_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return ORDER(a->distance, b->distance) ?: strcmp(a->path, b->path);
}

static char *list_files(const struct recorded_maps *maps, const char *wanted)
{
	ARRAY_OF(struct candidate) candidates = { 0 };
	ARRAY_FOR_EACH(file, maps->files.all)
		ARRAY_ADD(candidates,
			  { text_distance(text_base_name(file->bytes), text_base_name(wanted)),
			    file->bytes });
	ARRAY_SORT(candidates, nearest_first);
	struct text_stream list;
	FILE *out = text_stream_open(&list);
	for (size_t i = 0; i < MIN(candidates.count, MOST_LISTED_FILES); i++)
		fprintf(out, "%s%s", i ? ", " : "", candidates.items[i].path);
	if (candidates.count > MOST_LISTED_FILES)
		fprintf(out, " and %zu more", candidates.count - MOST_LISTED_FILES);
	free(candidates.items);
	return text_stream_close(&list);
}

struct error *recorded_maps_check(const struct recorded_maps *maps, const char *name)
{
	const char *path = maps->binary->path;
	if (maps->has_binary && maps->has_other_build)
		log_warning("%s also maps another build of %s, whose samples are left out", name,
			    path);
	if (maps->has_binary || (!maps->files.all.count && !maps->binary->is_relocatable))
		return NULL;
	if (!maps->files.all.count)
		return error_new("%s does not say where %s was mapped; add --show-mmap-events to "
				 "perf script",
				 name, path);
	if (maps->has_other_build)
		return error_new(
			"%s maps another build of %s, with another build id; give --binary the "
			"very file that was recorded",
			name, path);
	const char *wanted = maps->mapped_as ?: path;
	CLEANUP(free_memory) char *files = list_files(maps, wanted);
	return error_new(
		"%s has no mapping of the code of %s, only of %s; if it was renamed, give its "
		"old name with --mapped-as, or record with --buildid-mmap",
		name, wanted, files);
}
