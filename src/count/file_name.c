#include "count/file_name.h"

#include "base/names.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define NOBODY 0

struct claim {
	unsigned reserved_for; // A process's number, or NOBODY.
	unsigned last_suffix;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names claimed;
static ARRAY_OF(struct claim) claims; // For each of those names.

// `field` is at "%q". Returns the variable's name, or NULL if the braces are missing.
static char *variable_name(const char *field)
{
	const char *end = strchr(field, '}');
	return field[2] == '{' && end && end > field + 3 ? copy_bytes(field + 3, end - field - 3)
							 : NULL;
}

struct error *file_name_check(const char *pattern, const struct process *process,
			      bool children_may_set)
{
	if (!*pattern)
		return error_new("a file name is empty");
	for (const char *field = pattern; (field = strchr(field, '%')); field += 2) {
		CLEANUP(free_memory) char *name = field[1] == 'q' ? variable_name(field) : NULL;
		if (!name && (!field[1] || !strchr("pn%", field[1])))
			return error_new("in the file name %s, %% must be part of %%p, %%n, "
					 "%%q{VAR} or %%%%",
					 pattern);
		if (name && !children_may_set && !process_variable(process, name))
			return error_new("the file name %s needs the variable %s, which is not set",
					 pattern, name);
		field += name ? strlen(name) + 2 : 0;
	}
	return NULL;
}

char *file_name_expand(const char *pattern, const struct process *process)
{
	struct text_stream name;
	FILE *out = text_stream_open(&name);
	bool has_pid = false;
	for (const char *next = pattern; *next; next++) {
		if (*next != '%' || *++next == '%') {
			fputc(*next, out);
		} else if (*next == 'q') {
			CLEANUP(free_memory) char *variable = variable_name(next - 1);
			fputs(process_variable(process, variable) ?: "", out);
			next = strchr(next, '}');
		} else {
			has_pid |= *next == 'p';
			fprintf(out, "%d", *next == 'p' ? process->pid : (int)process->number);
		}
	}
	if (!has_pid && !process_is_first(process) && strcmp(pattern, "/dev/null") != 0)
		fprintf(out, ".%d", process->pid);
	return text_stream_close(&name);
}

char *file_name_as_pattern(const char *path)
{
	struct text_stream pattern;
	FILE *out = text_stream_open(&pattern);
	for (; *path; path++)
		fprintf(out, *path == '%' ? "%%%c" : "%c", *path);
	return text_stream_close(&pattern);
}

// A name that is new is reserved for the process that asks.
static struct claim *claim_of(const char *name, const struct process *process)
{
	uint32_t number = names_add(&claimed, name);
	if (number == claims.count)
		ARRAY_ADD(claims, { process->number, 1 });
	return &claims.items[number];
}

char *file_name_claim(const char *wanted, const struct process *process)
{
	char *name = format_text("%s", wanted);
	pthread_mutex_lock(&lock);
	while (claim_of(name, process)->reserved_for != process->number) {
		free(name);
		name = format_text("%s+%u", wanted, ++claim_of(wanted, process)->last_suffix);
	}
	claim_of(name, process)->reserved_for = NOBODY;
	pthread_mutex_unlock(&lock);
	return name;
}

void file_name_reserve(const char *name, const struct process *process)
{
	pthread_mutex_lock(&lock);
	claim_of(name, process)->reserved_for = process->number;
	pthread_mutex_unlock(&lock);
}
