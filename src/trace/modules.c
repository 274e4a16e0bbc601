#include "trace/modules.h"

#include "base/log.h"
#include "launch/images.h"
#include "runtime/lock.h"
#include "symbols/parameter_globals.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MOST_NAMED_PROCESSES (1u << 26)

struct loaded_module {
	uint32_t module;
	uint64_t bias;
	uint32_t process, earlier; // The module that the same process mapped before; or 0.
};

// The process is waiting, so its own links also reach a file that is deleted, or in another root.
static int open_mapped_file(const struct module *mapping, const char *path)
{
	char *candidates[] = {
		format_text("%s", path),
		format_text("/proc/%d/root%s", mapping->pid, path),
		format_text("/proc/%d/exe", mapping->pid),
		format_text("/proc/%d/map_files/%lx-%lx", mapping->pid, mapping->start,
			    mapping->end),
	};
	struct stat status;
	int found = -1;
	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		if (found < 0 && stat(candidates[i], &status) == 0 &&
		    status.st_ino == mapping->inode)
			found = open(candidates[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		free(candidates[i]);
	}
	// Some layered file systems show another inode in the mapping.
	if (found < 0 && stat(path, &status) == 0)
		found = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return found;
}

static struct trace_module describe(const char *path, const struct image *image)
{
	struct image_layout layout = image ? image_layout(image) : (struct image_layout){ 0 };
	char *build_id = format_text("%s", (image ? image_build_id(image) : NULL) ?: "");
	return (struct trace_module){ format_text("%s", path), build_id, layout.start, layout.end,
				      layout.is_pic };
}

static uint32_t find_or_add_file(struct modules *modules, const struct module *mapping,
				 const char *path)
{
	int fd = open_mapped_file(mapping, path);
	struct image *image = fd < 0 ? NULL : images_of_descriptor(fd, path);
	for (uint32_t i = 0; i < modules->files.count; i++)
		if (modules->files.items[i].image == image &&
		    strcmp(modules->catalog->modules.items[i].path, path) == 0)
			return i;
	if (!image)
		log_warning("cannot read %s, so its code has no names", path);
	ARRAY_ADD(modules->files, { image });
	ARRAY_ADD(modules->catalog->modules, describe(path, image));
	return modules->files.count - 1;
}

static struct loaded_module load(struct modules *modules, const struct module *mapping)
{
	const char *text = channel_module_text(modules->channel, mapping->path % MODULE_TEXT_BYTES);
	CLEANUP(free_memory) char *path = copy_bytes(text, strnlen(text, PATH_MAX));
	uint32_t module = find_or_add_file(modules, mapping, path);
	uint64_t address = mapping->offset;
	if (modules->files.items[module].image)
		image_address_of_offset(modules->files.items[module].image, mapping->offset,
					&address);
	return (struct loaded_module){ module, mapping->start - address };
}

static void add_to_process(struct modules *modules, uint32_t number, uint32_t process)
{
	if (!modules->channel->records_values ||
	    process > MIN(modules->channel->process_count, MOST_NAMED_PROCESSES))
		return;
	ARRAY_EXTEND(modules->newest, process + 1, 0);
	modules->loaded.items[number].process = process;
	modules->loaded.items[number].earlier = modules->newest.items[process];
	modules->newest.items[process] = number;
}

// A module with no extent stands for a process's generated code, and its sites' `function` is the
// size of the perf map.
static void open_module(struct modules *modules, uint32_t number, const struct module *mapping)
{
	if (!mapping->end) {
		generated_add_process(&modules->generated, number, mapping->pid);
		return;
	}
	modules->loaded.items[number] = load(modules, mapping);
	add_to_process(modules, number, mapping->process);
}

void modules_open_new(struct modules *modules)
{
	uint32_t count = MIN(modules->channel->module_count, MOST_MODULES);
	ARRAY_EXTEND(modules->loaded, count, { NO_MODULE });
	for (uint32_t number = MAX(modules->first_unopened, 1); number < count; number++) {
		struct module *mapping = channel_module(modules->channel, number);
		if (mapping->state == MODULE_ADDED) {
			open_module(modules, number, mapping);
			mapping->state = MODULE_OPENED;
			futex_wake_all(&mapping->state);
		}
		if (mapping->state == MODULE_OPENED && number == MAX(modules->first_unopened, 1))
			modules->first_unopened = number + 1;
	}
}

struct code_place modules_locate(const struct modules *modules, uint32_t number, uint64_t address)
{
	if (number >= modules->loaded.count || modules->loaded.items[number].module == NO_MODULE)
		return (struct code_place){ NO_MODULE, address };
	struct loaded_module loaded = modules->loaded.items[number];
	const struct image *image = modules->files.items[loaded.module].image;
	address -= loaded.bias;
	return (struct code_place){ loaded.module, address,
				    image ? functions_find(image_functions(image), address)
					  : NULL };
}

uint32_t modules_process_of(const struct modules *modules, uint32_t number)
{
	return number < modules->loaded.count ? modules->loaded.items[number].process : 0;
}

static char *name_global_of(const struct modules *modules, uint32_t process, uint64_t address)
{
	for (uint32_t number = process < modules->newest.count ? modules->newest.items[process] : 0;
	     number;) {
		const struct loaded_module *loaded = &modules->loaded.items[number];
		const struct trace_module *file = &modules->catalog->modules.items[loaded->module];
		if (address - loaded->bias >= file->start && address - loaded->bias < file->end)
			return globals_name(modules->files.items[loaded->module].image,
					    address - loaded->bias);
		number = loaded->earlier < number ? loaded->earlier : 0;
	}
	return NULL;
}

char *modules_name_global(const struct modules *modules, uint32_t process, uint32_t ancestor,
			  uint64_t address)
{
	char *name = name_global_of(modules, process, address);
	return name || ancestor == process ? name : name_global_of(modules, ancestor, address);
}

void modules_find_sources(const struct modules *modules)
{
	generated_rename(&modules->generated, modules->catalog);
	ARRAY_FOR_EACH(function, modules->catalog->functions) {
		struct image *image = function->module == NO_MODULE
					      ? NULL
					      : modules->files.items[function->module].image;
		struct source_line line =
			image ? image_line(image, function->address) : (struct source_line){ 0 };
		if (!line.file)
			continue;
		free(function->file);
		function->file = format_text("%s", line.file);
		function->line = line.number;
	}
}

bool modules_are_partly_hooked(const struct modules *modules)
{
	bool has_main = false;
	ARRAY_FOR_EACH(function, modules->catalog->functions)
		has_main |= strcmp(function->symbol, "main") == 0;
	ARRAY_FOR_EACH(file, modules->files)
		if (hooked_code_is_partial(file))
			return true;
	return !has_main && modules->catalog->tracks.count;
}
