#include "count/part_file.h"

#include "base/log.h"
#include "base/output_file.h"
#include "count/file_name.h"
#include "count/process_files.h"
#include "count/run.h"
#include "formats/cachegrind_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

// Where a part goes.
struct destination {
	char *path;
	bool is_combined;    // More parts may follow it there.
	bool continues_file; // Earlier parts stand before it.
};

// Returns the descriptor that holds the lock, or -1 with errno set.
static int lock_file(const char *path, int kind)
{
	struct stat status;
	errno = 0;
	int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode)
			 ? open(path, O_RDONLY | O_CLOEXEC)
			 : -1;
	if (fd < 0 || flock(fd, kind | LOCK_NB) == 0)
		return fd;
	close_fd(&fd);
	return -1;
}

static bool is_being_recorded(const char *path)
{
	CLEANUP(close_fd) int fd = lock_file(path, LOCK_SH);
	return fd < 0 && errno == EWOULDBLOCK;
}

static char *claim_name(const char *wanted, const struct process *process)
{
	char *path = file_name_claim(wanted, process);
	if (!is_being_recorded(path))
		return path;
	do {
		free(path);
		path = file_name_claim(wanted, process);
	} while (is_being_recorded(path));
	log_warning("another run is still writing %s, so this profile is in %s", wanted, path);
	return path;
}

static char *numbered_name(const char *base, const struct part_request *request,
			   const struct callgrind_header *header)
{
	struct text_stream name;
	FILE *out = text_stream_open(&name);
	fputs(base, out);
	if (request->is_numbered)
		fprintf(out, ".%u", header->part);
	if (header->thread)
		fprintf(out, "-%02u", header->thread);
	return text_stream_close(&name);
}

static struct destination choose_destination(const struct account *account,
					     const struct part_request *request,
					     const struct callgrind_header *header)
{
	const struct process *process = account->client->process;
	struct process_files *files = process_files_of(process);
	CLEANUP(free_memory) char *base = file_name_expand(account->config->output, process);
	bool is_combined = account->config->combine_dumps && !request->is_provisional;
	if (is_combined && files->combined && strcmp(base, files->combined_as_wanted) == 0)
		return (struct destination){ format_text("%s", files->combined), true, true };
	if (is_combined) {
		free(take(files->combined));
		free(files->combined_as_wanted);
		files->combined_as_wanted = format_text("%s", base);
	}
	if (account->output_fd >= 0 || strcmp(base, "/dev/null") == 0)
		return (struct destination){ take(base), is_combined };
	CLEANUP(free_memory)
	char *wanted = is_combined ? take(base) : numbered_name(base, request, header);
	return (struct destination){ claim_name(wanted, process), is_combined };
}

static char *describe_cache(const char *name, const struct cache_geometry *cache, bool is_simulated)
{
	if (!is_simulated)
		return format_text("%s cache: ", name);
	CLEANUP(free_memory) char *ways = format_text("%u-way associative", cache->ways);
	return format_text("%s cache: %" PRIu64 " B, %u B, %s", name, cache->size, cache->line_size,
			   cache->ways == 1 ? "direct-mapped" : ways);
}

// What readers need to tell runs and processes apart, and to see if two runs can be compared.
static void describe_run(const struct account *account, word_list *lines)
{
	ARRAY_ADD(*lines, format_text("Run: %s", run_id()));
	ARRAY_ADD(*lines, format_text("Process: %u", account->client->process->number));
	ARRAY_FOR_EACH(option, account->config->recorded_options)
		ARRAY_ADD(*lines, format_text("Option: %s", *option));
}

static word_list describe_setup(const struct account *account, bool continues_file,
				bool names_children)
{
	const struct simulation *simulation = &account->config->settings.simulation;
	enum dialect dialect = account->config->dialect;
	word_list lines = { 0 };
	for (size_t i = 0; names_children && i < account->new_children.count; i++)
		ARRAY_ADD(lines, format_text("Spawned pid: %d", account->new_children.items[i]));
	if (dialect != DIALECT_CACHEGRIND)
		describe_run(account, &lines);
	if (!continues_file && (simulation->caches || dialect == DIALECT_CALLGRIND)) {
		ARRAY_ADD(lines,
			  describe_cache("I1", &simulation->instructions, simulation->caches));
		ARRAY_ADD(lines, describe_cache("D1", &simulation->data, simulation->caches));
		ARRAY_ADD(lines, describe_cache("LL", &simulation->last_level, simulation->caches));
	}
	if (dialect == DIALECT_CALLGRIND)
		ARRAY_ADD(lines, format_text("Timerange: Basic block %" PRIu64 " - %" PRIu64,
					     account->blocks_written, account->blocks));
	return lines;
}

static struct error *open_file(const struct account *account, const struct destination *to,
			       struct output_file *file)
{
	if (account->output_fd >= 0)
		return output_open_descriptor(account->output_fd, to->path, file);
	return to->continues_file ? output_open_to_append(to->path, file)
				  : output_open(to->path, file);
}

static void begin_combined_file(const struct account *account, const char *path)
{
	struct process_files *files = process_files_of(account->client->process);
	files->combined = format_text("%s", path);
	close_fd(&files->combined_fd);
	files->combined_fd = account->output_fd < 0 ? lock_file(path, LOCK_EX) : -1;
}

static struct error *write_file(const struct account *account, const struct destination *to,
				const struct profile *profile, struct callgrind_header *header)
{
	struct process_files *files = process_files_of(account->client->process);
	struct output_file file;
	struct error *error = open_file(account, to, &file);
	if (error)
		return error;
	if (account->config->dialect == DIALECT_CACHEGRIND) {
		cachegrind_write(file.stream, profile, header);
		return output_close(&file);
	}
	header->continues_file = to->continues_file;
	header->numbers_used = to->continues_file ? files->numbers_used : 0;
	uint64_t numbers_used =
		callgrind_write(file.stream, profile, header, &account->config->style);
	error = output_close(&file);
	if (to->is_combined && !error) {
		files->numbers_used = numbers_used;
		if (!to->continues_file)
			begin_combined_file(account, to->path);
	}
	return error;
}

struct error *part_file_write(struct account *account, const struct part_request *request,
			      const struct profile *profile, unsigned thread, char **path)
{
	const struct process *process = account->client->process;
	CLEANUP(free_memory) char *command = process_command_line(process);
	struct callgrind_header header = {
		.pid = process->pid,
		.part = process_files_of(process)->parts + 1,
		.thread = thread,
		.command = command,
		.trigger = request->trigger,
		.ending = request->ending,
		.descriptions = account->descriptions.items,
		.description_count = account->descriptions.count,
	};
	struct destination to = choose_destination(account, request, &header);
	*path = to.path;

	// A thread's end is no dump of the process. Of a dump's threads, the first names them.
	bool names_children = request->is_numbered || request->ending;
	CLEANUP(words_clear)
	word_list setup = describe_setup(account, to.continues_file, names_children);
	header.setup = setup.items;
	header.setup_count = setup.count;
	if (names_children && !request->is_provisional)
		account->new_children.count = 0;
	return write_file(account, &to, profile, &header);
}
