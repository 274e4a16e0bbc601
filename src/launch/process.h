// What the collector knows of one program in one process.
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef ARRAY_OF(char *) word_list;

struct process {
	int pid; // As the program sees it.
	// As the collector sees it, which differs for a process in a PID namespace; 0 if unknown.
	int host_pid;
	unsigned number;  // Processes are numbered from 1, in the order of their start.
	bool just_forked; // It has not called exec since.
	word_list command, environment;
};

void words_add(word_list *list, const char *word);
void words_clear(word_list *list);

struct process *process_first(char *const *command, char *const *environment);

// It has its parent's ids, until its own are known.
struct process *process_forked(const struct process *parent);

// The program that an exec starts; `text` is that of REQUEST_EXEC, after the path.
struct process *process_replacing(const struct process *old, const char *arguments,
				  const char *environment, const char *end);
void process_renumber(struct process *process); // For the exec of a vfork child.
void process_free(struct process *process);

bool process_is_first(const struct process *process);
const char *process_variable(const struct process *process, const char *name);
const char *process_program(const struct process *process); // The first word of its command.
char *process_command_line(const struct process *process);
