#include "launch/engine.h"

#include "base/array.h"
#include "base/own_file.h"

#include <unistd.h>

struct error *engine_find(struct session_settings *settings)
{
	if (!realpath("/proc/self/exe", settings->command_path))
		return error_from_errno("cannot read /proc/self/exe; is /proc mounted?");
	return own_file_find("everycall-engine", "libexec/everycall", settings->engine_path);
}

struct error *engine_exec(const struct session_settings *settings, int segment, const char *program,
			  char *const *command)
{
	const char *engine = settings->engine_path;
	char segment_text[16];
	snprintf(segment_text, sizeof(segment_text), "%d", segment);
	text_list arguments = { 0 };
	ARRAY_OF(char *) environment = { 0 };
	ARRAY_ADD(arguments, engine);
	ARRAY_ADD(arguments, segment_text);
	ARRAY_ADD(arguments, program);
	do
		ARRAY_ADD(arguments, *command);
	while (*command++);
	for (char **variable = environ; variable && *variable; variable++)
		ARRAY_ADD(environment, format_text("%c%s", ENGINE_VARIABLE_PREFIX, *variable));
	ARRAY_ADD(environment, NULL);

	execve(engine, (char *const *)arguments.items, environment.items);
	struct error *error = error_from_errno("cannot start %s", engine);
	ARRAY_FOR_EACH(variable, environment)
		free(*variable);
	free(environment.items);
	free(arguments.items);
	return error;
}
