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
	bool children, help;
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
	if (strcmp(name, "dump") == 0) {
		options->action = CONTROL_DUMP;
		return NULL;
	}
	options->action = strcmp(name, "zero") == 0 ? CONTROL_ZERO : CONTROL_STATUS;
	return value ? error_new("--%s takes no value", name) : NULL;
}

#define ACTION .type = OPTION_PARSED, .parse = parse_action

static const struct option_spec control_options[] = {
	{ "dump", ACTION,
	  .help = "Write a part and start from zero, or save a snapshot; --dump=TEXT labels it." },
	{ "zero", ACTION, .help = "Drop the costs so far, or a flight recorder's calls." },
	{ "instr", ACTION, .argument = "on|off", .help = "Start or stop instrumentation." },
	{ "status", ACTION, .help = "Say what is running." },
	{ "children", OPTION_FIELD(OPTION_FLAG, struct control_options, children),
	  .help = "Steer every process of the run that PID started or belongs to." },
	{ "help", OPTION_FIELD(OPTION_FLAG, struct control_options, help), .letter = 'h',
	  .help = "Print this text." },
	{ 0 },
};

static struct error *steer(int pid, const struct control_options *options)
{
	CLEANUP(free_memory) char *answer = NULL;
	struct error *error = control_ask(pid, options->action, options->text, &answer);
	if (!error)
		fputs(answer, stdout);
	return error;
}

// Returns 0 for a trace, whose one socket serves all its processes.
static int first_pid_of(const struct steered_process *process)
{
	const char *line = strstr(process->status, "\n" CONTROL_FIRST_PID);
	return line ? (int)strtol(line + strlen("\n" CONTROL_FIRST_PID), NULL, 10) : 0;
}

static bool still_answers(int pid)
{
	CLEANUP(free_memory) char *status = NULL;
	error_free(control_ask(pid, CONTROL_STATUS, "", &status));
	return status;
}

// A process that fails does not keep the others from being steered, and one that ends is no error.
static struct error *steer_run(int pid, const struct control_options *options)
{
	CLEANUP(control_free_list) steered_list processes = control_find_all();
	int first_pid = pid;
	ARRAY_FOR_EACH(process, processes)
		if (process->pid == pid)
			first_pid = first_pid_of(process) ?: pid;
	bool has_any = false;
	struct error *failure = NULL;
	ARRAY_FOR_EACH(process, processes) {
		if (first_pid_of(process) != first_pid)
			continue;
		has_any = true;
		struct error *error = steer(process->pid, options);
		if (error && !failure && still_answers(process->pid))
			failure = error;
		else
			error_free(error);
	}
	return has_any ? failure : steer(pid, options);
}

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
		puts("Usage: everycall control PID [--children] OPTION\n\n"
		     "Steers a running `everycall count` or `everycall trace`,\n"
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
	error = (options.children ? steer_run : steer)((int)pid, &options);
	if (!error)
		*status = 0;
	return error;
}
