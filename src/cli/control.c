#include "cli/commands.h"

#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "launch/control.h"

#include <limits.h>
#include <string.h>

struct control_options {
	enum control_action action;
	unsigned action_count;
	const char *text;
	bool help;
};

static struct error *parse_action(const char *name, const char *value, void *field)
{
	struct control_options *options = field;
	options->action_count++;
	options->text = value ?: "";
	if (strcmp(name, "instr") == 0) {
		options->action = strcmp(options->text, "on") == 0 ? CONTROL_START : CONTROL_STOP;
		return text_matches_any("on,off", options->text)
			       ? NULL
			       : error_new("write --instr=on or --instr=off");
	}
	options->action = strcmp(name, "dump") == 0   ? CONTROL_DUMP
			  : strcmp(name, "zero") == 0 ? CONTROL_ZERO
						      : CONTROL_STATUS;
	return value && options->action != CONTROL_DUMP ? error_new("--%s takes no value", name)
							: NULL;
}

#define ACTION .type = OPTION_PARSED, .parse = parse_action

static const struct option_spec control_options[] = {
	{ "dump", ACTION,
	  .help = "Write a part and start from zero, or save a snapshot; --dump=TEXT labels it." },
	{ "zero", ACTION, .help = "Drop the costs so far, or a flight recorder's calls." },
	{ "instr", ACTION, .argument = "on|off", .help = "Start or stop instrumentation." },
	{ "status", ACTION, .help = "Say what is running." },
	{ "help", OPTION_FIELD(OPTION_FLAG, struct control_options, help), .letter = 'h',
	  .help = "Print this text." },
	{ 0 },
};

struct error *command_control(char **words, int *status)
{
	struct control_options options = { 0 };
	// Options may stand on either side of the process id.
	struct error *error = options_parse(control_options, &words, &options);
	const char *process = !error && *words ? *words++ : "";
	error = error ?: options_parse(control_options, &words, &options);
	if (error)
		return error;
	if (options.help) {
		puts("Usage: everycall control PID OPTION\n\nSteers a running `everycall count` or "
		     "`everycall trace`,\n"
		     "and returns when that is done.\n");
		options_print_help(stdout, control_options);
		*status = 0;
		return NULL;
	}

	char *end;
	long pid = strtol(process, &end, 10);
	if (*end || pid < 1 || pid > INT_MAX || *words || options.action_count != 1)
		return error_new("write everycall control PID --dump[=TEXT] | --zero | "
				 "--instr=on|off | --status");
	CLEANUP(free_memory) char *answer = NULL;
	error = control_ask((int)pid, options.action, options.text, &answer);
	if (!error) {
		fputs(answer, stdout);
		*status = 0;
	}
	return error;
}
