#include "cli/commands.h"

struct error *command_pgo(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("pgo is not implemented yet");
}
