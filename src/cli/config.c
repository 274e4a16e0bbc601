#include "cli/commands.h"

struct error *command_config(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("config is not implemented yet");
}
