#include "cli/commands.h"

#include "base/array.h"
#include "base/own_file.h"

#include <unistd.h>

// The server is a program of its own, and has the options: see server/main.c.
struct error *command_view(char **words, int *status)
{
	(void)status;
	char path[PATH_MAX];
	struct error *error = own_file_find("everycall-view", "libexec/everycall", path);
	if (error)
		return error;
	ARRAY_OF(char *) arguments = { 0 };
	ARRAY_ADD(arguments, path);
	do
		ARRAY_ADD(arguments, *words);
	while (*words++);
	execv(path, arguments.items);
	error = error_from_errno("cannot run %s", path);
	free(arguments.items);
	return error;
}
