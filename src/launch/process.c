#include "launch/process.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static atomic_uint processes_started;

static void add_word(word_list *list, const char *word)
{
	ARRAY_ADD(*list, copy_bytes(word, strlen(word)));
}

void process_renumber(struct process *process)
{
	process->number = ++processes_started;
	process->parts = 0;
}

struct process *process_first(char *const *command, char *const *environment)
{
	struct process *process = allocate(1, sizeof(*process));
	process->pid = getpid();
	process_renumber(process);
	while (*command)
		add_word(&process->command, *command++);
	while (environment && *environment)
		add_word(&process->environment, *environment++);
	return process;
}

struct process *process_forked(const struct process *parent)
{
	struct process *process = allocate(1, sizeof(*process));
	process->pid = parent->pid; // Until the child's is known.
	process->just_forked = true;
	process_renumber(process);
	ARRAY_FOR_EACH(word, parent->command)
		add_word(&process->command, *word);
	ARRAY_FOR_EACH(word, parent->environment)
		add_word(&process->environment, *word);
	return process;
}

struct process *process_replacing(const struct process *old, const char *arguments,
				  const char *environment, const char *end)
{
	struct process *process = allocate(1, sizeof(*process));
	*process = (struct process){ .pid = old->pid, .number = old->number, .parts = old->parts };
	for (; arguments < environment; arguments += strlen(arguments) + 1)
		add_word(&process->command, arguments);
	for (; environment < end; environment += strlen(environment) + 1)
		add_word(&process->environment, environment + 1);
	return process;
}

static void free_words(word_list *list)
{
	ARRAY_FOR_EACH(word, *list)
		free(*word);
	free(list->items);
}

void process_free(struct process *process)
{
	free_words(&process->command);
	free_words(&process->environment);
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

char *process_command_line(const struct process *process)
{
	size_t size = 1;
	ARRAY_FOR_EACH(word, process->command)
		size += strlen(*word) + 1;
	char *line = allocate(size, 1), *end = line;
	ARRAY_FOR_EACH(word, process->command)
		end = stpcpy(word == process->command.items ? end : stpcpy(end, " "), *word);
	return line;
}
