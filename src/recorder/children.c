// Every way of the C library to start a program, so that the child is traced whatever environment
// it is given. The library's functions call each other directly, so each needs a wrapper.
#include "recorder/environment.h"
#include "recorder/wrap.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static __typeof__(execve) *next_execve, *next_execvpe;
static __typeof__(execveat) *next_execveat;
static __typeof__(fexecve) *next_fexecve;

// A child of vfork() must not call the loader, so they are found ahead of time.
__attribute__((constructor(101))) static void find_exec_functions(void)
{
	if (next_execve)
		return;
	next_execvpe = NEXT_FUNCTION(execvpe);
	next_execveat = NEXT_FUNCTION(execveat);
	next_fexecve = NEXT_FUNCTION(fexecve);
	next_execve = NEXT_FUNCTION(execve);
}

static int exec(bool searches_path, const char *path, char *const *arguments,
		char *const *environment)
{
	find_exec_functions();
	return (searches_path ? next_execvpe : next_execve)(path, arguments,
							    COMPLETE_ENVIRONMENT(environment));
}

EXPORTED int execve(const char *path, char *const *arguments, char *const *environment)
{
	return exec(false, path, arguments, environment);
}

EXPORTED int execvpe(const char *file, char *const *arguments, char *const *environment)
{
	return exec(true, file, arguments, environment);
}

EXPORTED int execv(const char *path, char *const *arguments)
{
	return exec(false, path, arguments, environ);
}

EXPORTED int execvp(const char *file, char *const *arguments)
{
	return exec(true, file, arguments, environ);
}

EXPORTED int execveat(int directory, const char *path, char *const *arguments,
		      char *const *environment, int flags)
{
	find_exec_functions();
	return next_execveat(directory, path, arguments, COMPLETE_ENVIRONMENT(environment), flags);
}

EXPORTED int fexecve(int fd, char *const *arguments, char *const *environment)
{
	find_exec_functions();
	return next_fexecve(fd, arguments, COMPLETE_ENVIRONMENT(environment));
}

static int exec_list(bool searches_path, bool has_environment, const char *path, const char *first,
		     va_list rest)
{
	va_list counted;
	va_copy(counted, rest);
	size_t count = 0;
	for (const char *argument = first; argument; argument = va_arg(counted, const char *))
		count++;
	va_end(counted);
	char *arguments[count + 1];
	arguments[0] = (char *)first;
	for (size_t i = 1; i <= count; i++)
		arguments[i] = va_arg(rest, char *);
	return exec(searches_path, path, arguments,
		    has_environment ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_EXEC_LIST(name, searches_path, has_environment)                             \
	EXPORTED int name(const char *path, const char *first, ...)                        \
	{                                                                                  \
		va_list rest;                                                              \
		va_start(rest, first);                                                     \
		int result = exec_list(searches_path, has_environment, path, first, rest); \
		va_end(rest);                                                              \
		return result;                                                             \
	}

DEFINE_EXEC_LIST(execl, false, false)
DEFINE_EXEC_LIST(execle, false, true)
DEFINE_EXEC_LIST(execlp, true, false)

#define DEFINE_SPAWN(name)                                                                         \
	EXPORTED int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions, \
			  const posix_spawnattr_t *attributes, char *const *arguments,             \
			  char *const *environment)                                                \
	{                                                                                          \
		return NEXT_FUNCTION(name)(pid, path, actions, attributes, arguments,              \
					   COMPLETE_ENVIRONMENT(environment));                     \
	}

DEFINE_SPAWN(posix_spawn)
DEFINE_SPAWN(posix_spawnp)

static void put_export(FILE *script, const char *variable)
{
	fputs("export '", script);
	for (; *variable; variable++)
		*variable == '\'' ? fputs("'\\''", script) : fputc(*variable, script);
	fputs("'; ", script);
}

// system() and popen() pass on `environ`, which other threads may be using, so their shell sets the
// missing variables. Returns NULL if none is missing.
static char *script_with_exports(const char *command)
{
	char *const *given = environ, *const *complete = COMPLETE_ENVIRONMENT(given);
	char *text = NULL;
	size_t size;
	FILE *script = command && complete != given ? open_memstream(&text, &size) : NULL;
	if (!script)
		return NULL;
	for (; *complete; complete++)
		if (!given || !*given || *given++ != *complete)
			put_export(script, *complete);
	fputs(command, script);
	fclose(script);
	return text;
}

EXPORTED int system(const char *command)
{
	char *script = script_with_exports(command);
	int status = NEXT_FUNCTION(system)(script ?: command);
	free(script);
	return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	char *script = script_with_exports(command);
	FILE *stream = NEXT_FUNCTION(popen)(script ?: command, mode);
	free(script);
	return stream;
}
