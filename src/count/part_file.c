#include "count/part_file.h"

#include "base/output_file.h"
#include "count/file_name.h"
#include "formats/cachegrind_writer.h"

#include <inttypes.h>
#include <string.h>

static char *file_name_for(const struct account *account, const struct callgrind_header *header,
			   bool numbered)
{
	CLEANUP(free_memory)
	char *base = file_name_expand(account->config->output, account->client->process);
	if (account->output_fd >= 0 || strcmp(base, "/dev/null") == 0)
		return take(base);
	CLEANUP(free_memory)
	char *part = numbered ? format_text("%s.%u", base, header->part) : take(base);
	return header->thread ? format_text("%s-%02u", part, header->thread) : take(part);
}

static bool has_begun(const struct process *process, const char *path)
{
	ARRAY_FOR_EACH(file, process->begun_files)
		if (strcmp(*file, path) == 0)
			return true;
	return false;
}

static char *describe_cache(const char *name, const struct cache_geometry *cache, bool is_simulated)
{
	if (!is_simulated)
		return format_text("%s cache: ", name);
	CLEANUP(free_memory) char *ways = format_text("%u-way associative", cache->ways);
	return format_text("%s cache: %" PRIu64 " B, %u B, %s", name, cache->size, cache->line_size,
			   cache->ways == 1 ? "direct-mapped" : ways);
}

static word_list describe_setup(const struct account *account, bool continues_file)
{
	const struct simulation *simulation = &account->config->settings.simulation;
	bool is_callgrind = account->config->dialect == DIALECT_CALLGRIND;
	word_list lines = { 0 };
	if (!continues_file && (simulation->caches || is_callgrind)) {
		ARRAY_ADD(lines,
			  describe_cache("I1", &simulation->instructions, simulation->caches));
		ARRAY_ADD(lines, describe_cache("D1", &simulation->data, simulation->caches));
		ARRAY_ADD(lines, describe_cache("LL", &simulation->last_level, simulation->caches));
	}
	if (is_callgrind)
		ARRAY_ADD(lines, format_text("Timerange: Basic block %" PRIu64 " - %" PRIu64,
					     account->blocks_written, account->blocks));
	return lines;
}

static struct error *open_file(const struct account *account, const char *path, bool continues,
			       struct output_file *file)
{
	if (account->output_fd >= 0)
		return output_open_descriptor(account->output_fd, path, file);
	return continues ? output_open_to_append(path, file) : output_open(path, file);
}

static struct error *write_file(const struct account *account, const char *path, bool combined,
				const struct profile *profile, struct callgrind_header *header)
{
	struct process *process = account->client->process;
	header->continues_file = combined && has_begun(process, path);
	header->numbers_used = combined ? process->numbers_used : 0;
	struct output_file file;
	struct error *error = open_file(account, path, header->continues_file, &file);
	if (error)
		return error;
	CLEANUP(words_clear) word_list setup = describe_setup(account, header->continues_file);
	header->setup = setup.items;
	header->setup_count = setup.count;
	if (account->config->dialect == DIALECT_CACHEGRIND) {
		cachegrind_write(file.stream, profile, header);
		return output_close(&file);
	}
	uint64_t numbers_used =
		callgrind_write(file.stream, profile, header, &account->config->style);
	error = output_close(&file);
	if (combined && !error) {
		process->numbers_used = numbers_used;
		if (!header->continues_file)
			words_add(&process->begun_files, path);
	}
	return error;
}

struct error *part_file_write(const struct account *account, const struct dump_request *request,
			      const struct profile *profile, unsigned thread, char **path)
{
	const struct process *process = account->client->process;
	CLEANUP(free_memory) char *command = process_command_line(process);
	struct callgrind_header header = {
		.pid = process->pid,
		.part = process->parts + 1,
		.thread = thread,
		.command = command,
		.trigger = request->trigger,
		.ending = request->ending,
		.descriptions = process->descriptions.items,
		.description_count = process->descriptions.count,
	};
	bool combined = account->config->combine_dumps && !request->apart;
	*path = file_name_for(account, &header, request->numbered && !combined);
	return write_file(account, *path, combined, profile, &header);
}
