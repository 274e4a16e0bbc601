#include "cli/commands.h"

struct error *command_export(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("export is not implemented yet");
}
