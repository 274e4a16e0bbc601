// everycall under the name `callgrind_control`.
#include "cli/commands.h"

#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "launch/control.h"

#include <signal.h>
#include <string.h>

#define STATUS_FAILED 1

struct control_options {
	enum control_action action; // CONTROL_NONE only lists the runs.
	const char *text;
	bool kills, help, version;
};

static struct error *set_action(struct control_options *options, enum control_action action)
{
	bool has_other = options->action && options->action != action;
	options->action = action;
	return has_other ? error_new("give one action at a time") : NULL;
}

static struct error *parse_status(const char *name, const char *value, void *options)
{
	return value ? error_new("--%s takes no value", name) : set_action(options, CONTROL_STATUS);
}

static struct error *parse_zero(const char *name, const char *value, void *options)
{
	return value ? error_new("--%s takes no value", name) : set_action(options, CONTROL_ZERO);
}

static struct error *parse_dump(const char *name, const char *value, void *options)
{
	(void)name;
	((struct control_options *)options)->text = value;
	return set_action(options, CONTROL_DUMP);
}

static struct error *parse_instrumentation(const char *name, const char *value, void *options)
{
	if (!text_matches_any("on,off", value))
		return error_new("write --%s=on or --%s=off", name, name);
	return set_action(options, strcmp(value, "on") == 0 ? CONTROL_START : CONTROL_STOP);
}

static struct error *refuse_query(const char *name, const char *value, void *options)
{
	(void)value;
	(void)options;
	return error_new("--%s is not implemented; ask for --dump, and read the file", name);
}

#define PARSED(parser) .type = OPTION_PARSED, .parse = (parser)
#define FLAG(field) OPTION_FIELD(OPTION_FLAG, struct control_options, field)

static const struct option_spec control_options[] = {
	{ "stat", PARSED(parse_status), .letter = 's', .help = "Say how each run stands." },
	{ "dump", PARSED(parse_dump), .letter = 'd',
	  .help = "Write a part; --dump=TEXT labels it." },
	{ "zero", PARSED(parse_zero), .letter = 'z', .help = "Drop the costs so far." },
	{ "instr", PARSED(parse_instrumentation), .letter = 'i', .argument = "on|off",
	  .help = "Start or stop instrumentation." },
	{ "kill", FLAG(kills), .letter = 'k', .help = "End the program; its profile is written." },
	{ "version", FLAG(version), .help = "Print the version." },
	{ "help", FLAG(help), .letter = 'h', .help = "Print this text." },
	{ "back", PARSED(refuse_query), .letter = 'b' },
	{ "events", PARSED(refuse_query), .letter = 'e' },
	{ 0 },
};

// By its process id, or by its program's name or path.
static bool is_named(const struct steered_process *process, const char *name)
{
	const char *command = strchrnul(process->status, ':');
	command += strspn(command, ": ");
	CLEANUP(free_memory) char *program = copy_bytes(command, strcspn(command, " \n"));
	CLEANUP(free_memory) char *pid = format_text("%d", process->pid);
	return strcmp(name, pid) == 0 || strcmp(name, program) == 0 ||
	       strcmp(name, text_base_name(program)) == 0;
}

static struct error *steer(const struct steered_process *process,
			   const struct control_options *options)
{
	bool whole = options->action == CONTROL_STATUS;
	printf("%.*s", whole ? CONTROL_TEXT_SIZE : (int)strcspn(process->status, "\n") + 1,
	       process->status);
	if (!whole && options->action) {
		CLEANUP(free_memory) char *answer = NULL;
		struct error *error =
			control_ask(process->pid, options->action, options->text ?: "", &answer);
		if (error)
			return error;
		puts("  OK.");
	}
	if (options->kills && kill(process->pid, SIGKILL) != 0)
		return error_from_errno("cannot end process %d", process->pid);
	return NULL;
}

// With no name, all of them.
static struct error *steer_named(const steered_list *processes, const char *name,
				 const struct control_options *options)
{
	bool any = false;
	struct error *error = NULL;
	ARRAY_FOR_EACH(process, *processes) {
		if (error || (name && !is_named(process, name)))
			continue;
		any = true;
		error = steer(process, options);
	}
	if (!any && !name)
		puts("No active callgrind runs detected.");
	return any || !name ? error
			    : error_new("no run of yours has the process id or program %s", name);
}

struct error *command_callgrind_control(char **words, int *status)
{
	log_set_prefix("callgrind_control: ");
	struct control_options options = { 0 };
	text_list names = { 0 };
	struct error *error = options_parse_all(control_options, words, &options, &names);
	if (!error && options.version) {
		puts("callgrind_control of everycall " EVERYCALL_VERSION);
	} else if (!error && options.help) {
		puts("Usage: callgrind_control [OPTIONS] [PID|PROGRAM...]\n\n"
		     "Lists or steers your runs of everycall: the named ones, or all.\n");
		options_print_help(stdout, control_options);
	} else if (!error) {
		CLEANUP(control_free_list) steered_list processes = control_find_all();
		for (size_t i = 0; !error && i < MAX(names.count, 1); i++)
			error = steer_named(&processes, names.count ? names.items[i] : NULL,
					    &options);
	}
	free(names.items);
	*status = error ? STATUS_FAILED : 0;
	return error;
}
