#include "cli/commands.h"

struct error *command_trace(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("trace is not implemented yet");
}
