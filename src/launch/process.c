#include "launch/process.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_uint processes_started;

void words_add(word_list *list, const char *word)
{
	ARRAY_ADD(*list, copy_bytes(word, strlen(word)));
}

void process_renumber(struct process *process)
{
	process->number = ++processes_started;
}

struct process *process_first(char *const *command, char *const *environment)
{
	struct process *process = allocate(1, sizeof(*process));
	process->pid = getpid();
	process_renumber(process);
	while (*command)
		words_add(&process->command, *command++);
	while (environment && *environment)
		words_add(&process->environment, *environment++);
	return process;
}

struct process *process_forked(const struct process *parent)
{
	struct process *process = allocate(1, sizeof(*process));
	process->pid = parent->pid;
	process->host_pid = parent->host_pid;
	process->just_forked = true;
	process_renumber(process);
	ARRAY_FOR_EACH(word, parent->command)
		words_add(&process->command, *word);
	ARRAY_FOR_EACH(word, parent->environment)
		words_add(&process->environment, *word);
	return process;
}

struct process *process_replacing(const struct process *old, const char *arguments,
				  const char *environment, const char *end)
{
	struct process *process = allocate(1, sizeof(*process));
	*process = (struct process){ old->pid, old->host_pid, old->number };
	for (; arguments < environment; arguments += strlen(arguments) + 1)
		words_add(&process->command, arguments);
	for (; environment < end; environment += strlen(environment) + 1)
		words_add(&process->environment, environment + 1);
	return process;
}

void words_clear(word_list *list)
{
	ARRAY_FOR_EACH(word, *list)
		free(*word);
	free(list->items);
	*list = (word_list){ 0 };
}

void process_free(struct process *process)
{
	words_clear(&process->command);
	words_clear(&process->environment);
	free(process);
}

bool process_is_first(const struct process *process)
{
	return process->number == 1;
}

const char *process_variable(const struct process *process, const char *name)
{
	size_t length = strlen(name);
	ARRAY_FOR_EACH(entry, process->environment)
		if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=')
			return *entry + length + 1;
	return NULL;
}

const char *process_program(const struct process *process)
{
	return process->command.count ? process->command.items[0] : "";
}

char *process_command_line(const struct process *process)
{
	struct text_stream line;
	FILE *out = text_stream_open(&line);
	ARRAY_FOR_EACH(word, process->command)
		fprintf(out, "%s%s", word == process->command.items ? "" : " ", *word);
	return text_stream_close(&line);
}
