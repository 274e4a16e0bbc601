#include "count/valgrind_log.h"

#include "base/log.h"
#include "base/text.h"
#include "count/columns.h"
#include "count/file_name.h"
#include "count/process_files.h"
#include "formats/event_table.h"
#include "launch/proc_stat.h"

#include <inttypes.h>
#include <string.h>

static bool has_own_file(const struct count_config *config)
{
	return config->log_file && strstr(config->log_file, "%p");
}

static bool is_silent(const struct count_config *config, const struct process *process)
{
	return config->dialect == DIALECT_OWN || (process->just_forked && config->forks_are_silent);
}

// The text is written at once, so that the lines of processes do not mix.
static void put_text(const struct count_config *config, const struct process *process,
		     const char *mode, struct text_stream *stream)
{
	CLEANUP(free_memory) char *text = text_stream_close(stream);
	if (!has_own_file(config)) {
		fputs(text, stderr);
		return;
	}
	CLEANUP(free_memory) char *wanted = file_name_expand(config->log_file, process);
	struct process_files *files = process_files_of(process);
	const char *path = files->log = files->log ?: file_name_claim(wanted, process);
	FILE *file = fopen(path, mode);
	if (file)
		fputs(text, file);
	if (!file || fclose(file) != 0)
		log_error(error_from_errno("cannot write %s", path));
}

static void put_banner(FILE *out, const struct count_config *config, const struct process *process)
{
	CLEANUP(free_memory) char *command = process_command_line(process);
	CLEANUP(free_memory) char *line = text_printable(command);
	int pid = process->pid;
	fprintf(out, "==%d== %s, as everycall " EVERYCALL_VERSION " stands in for it\n", pid,
		config->dialect == DIALECT_CACHEGRIND ? "Cachegrind" : "Callgrind");
	fprintf(out, "==%d== Command: %s\n", pid, line);
	if (config->log_file)
		fprintf(out, "==%d== Parent PID: %d\n", pid,
			proc_stat_read(process->host_pid, process->host_pid).parent);
	fprintf(out, "==%d== \n", pid);
}

void valgrind_log_begin(const struct count_config *config, const struct process *process)
{
	if (is_silent(config, process) || (process->just_forked && !has_own_file(config)))
		return;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	if (!config->quiet)
		put_banner(out, config, process);
	put_text(config, process, "we", &stream);
}

static void put_collected(FILE *out, const char *prefix, const struct profile *totals)
{
	fprintf(out, "%sEvents    :", prefix);
	ARRAY_FOR_EACH(event, totals->events)
		fprintf(out, " %s", profile_text(totals, event->name));
	fprintf(out, "\n%sCollected :", prefix);
	for (size_t event = 0; event < totals->events.count; event++)
		fprintf(out, " %" PRIu64, profile_total(totals, event));
	fprintf(out, "\n%s\n", prefix);
}

void valgrind_log_end(const struct count_config *config, const struct process *process,
		      const struct profile *totals)
{
	if (is_silent(config, process) || config->quiet)
		return;
	CLEANUP(free_memory) char *prefix = format_text("==%d== ", process->pid);
	char digits[GROUPED_SIZE];
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	fprintf(out, "%s\n", prefix);
	if (config->dialect == DIALECT_CALLGRIND)
		put_collected(out, prefix, totals);
	fprintf(out, "%s%-15s%s\n", prefix,
		config->dialect == DIALECT_CALLGRIND ? "I   refs:" : "I refs:",
		text_grouped(profile_total(totals, INSTRUCTIONS), digits));
	event_table_write(out, prefix, totals);
	put_text(config, process, "ae", &stream);
}
