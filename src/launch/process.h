// What the collector knows of one program in one process.
#pragma once

#include "base/array.h"

#include <stdbool.h>

typedef ARRAY_OF(char *) word_list;

struct process {
	int pid;
	unsigned number;  // Processes are numbered from 1, in the order of their start.
	unsigned parts;	  // Written so far, also by earlier programs in this process.
	bool just_forked; // It has not called exec since.
	word_list command, environment;
	word_list descriptions; // For its next part.

	// With combined dumps: the files that it has begun, and how many name numbers they have
	// used.
	word_list begun_files;
	uint64_t numbers_used;
};

void words_add(word_list *list, const char *word);
void words_clear(word_list *list);

struct process *process_first(char *const *command, char *const *environment);
struct process *process_forked(const struct process *parent);

// The program that an exec starts; `text` is that of REQUEST_EXEC, after the path.
struct process *process_replacing(const struct process *old, const char *arguments,
				  const char *environment, const char *end);
void process_renumber(struct process *process); // For the exec of a vfork child.
void process_free(struct process *process);

bool process_is_first(const struct process *process);
const char *process_variable(const struct process *process, const char *name);
char *process_command_line(const struct process *process);
