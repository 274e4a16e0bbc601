#include "cli/commands.h"

struct error *command_diff(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("diff is not implemented yet");
}
