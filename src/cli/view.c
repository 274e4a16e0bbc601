#include "cli/commands.h"

struct error *command_view(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("view is not implemented yet");
}
