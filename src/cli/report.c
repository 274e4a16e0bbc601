#include "cli/commands.h"

struct error *command_report(char **words, int *status)
{
	(void)words;
	(void)status;
	return error_new("report is not implemented yet");
}
