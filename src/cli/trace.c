#include "cli/commands.h"

#include "base/argument.h"
#include "base/duration.h"
#include "base/log.h"
#include "base/options.h"
#include "base/text.h"
#include "channel/session.h"
#include "launch/engine.h"
#include "launch/program.h"
#include "trace/hooks.h"
#include "trace/launch.h"

#include <string.h>

#define LEAST_FLIGHT_SIZE 4096
#define NO_FLIGHT UINT64_MAX

struct trace_options {
	struct trace_config config;
	bool hooks, quiet, help;
};

static struct error *parse_trigger(const char *name, const char *value, void *field)
{
	struct trace_config *config = field;
	const char *at = strrchr(value, '@');
	uint64_t time;
	if (!at || at == value || !duration_parse(at + 1, &time))
		return error_new("--%s takes PATTERN@TIME, such as draw_frame@20ms, not '%s'", name,
				 value);
	ARRAY_ADD(config->triggers, { copy_bytes(value, at - value), time });
	return NULL;
}

static struct error *parse_args(const char *name, const char *value, void *field)
{
	struct trace_config *config = field;
	const char *end = argument_end_of_pattern(value) ?: strchr(value, 0);
	ARRAY_ADD(config->argument_choices,
		  { format_text("--%s=%s", name, value), copy_bytes(value, end - value) });
	struct argument_choice *choice =
		&config->argument_choices.items[config->argument_choices.count - 1];
	for (size_t length;
	     *end == (choice->arguments.count ? ',' : ':') && (length = argument_length(end + 1));
	     end += 1 + length)
		ARRAY_ADD(choice->arguments, copy_bytes(end + 1, length));
	if (*end || !*choice->pattern)
		return error_new("%s: write PATTERN or PATTERN:ARG,ARG,..., where ARG is like "
				 "size, request->id, return, 1, 2l, 1p or 3s",
				 choice->option);
	return NULL;
}

static struct error *parse_when_full(const char *name, const char *value, void *field)
{
	return options_parse_either(name, value, "wait", "drop", field);
}

static struct error *parse_clock(const char *name, const char *value, void *field)
{
	return options_parse_either(name, value, "auto", "system", field);
}

#define FIELD(kind, field) OPTION_FIELD(kind, struct trace_options, field)

static const struct option_spec trace_options[] = {
	{ "output", FIELD(OPTION_TEXT, config.output), .letter = 'o', .argument = "FILE",
	  .initial = "everycall.trace", .help = "Write here; an older file becomes FILE.old." },
	{ "only", FIELD(OPTION_LIST, config.only), .argument = "PATTERN",
	  .help = "Record only these functions; may be repeated." },
	{ "skip", FIELD(OPTION_LIST, config.skip), .argument = "PATTERN",
	  .help = "Leave these functions out; may be repeated." },
	{ "args", FIELD(OPTION_PARSED, config), .parse = parse_args,
	  .argument = "PATTERN[:ARG,...]",
	  .help = "Record these arguments of matching calls, or all and the result; may be "
		  "repeated." },
	{ "min-time", FIELD(OPTION_TIME, config.min_time), .argument = "TIME",
	  .help = "Keep only calls at least this long, such as 20us." },
	{ "mute-hot", FIELD(OPTION_FLAG, config.mute_hot),
	  .help = "Stop recording functions that prove tiny and very frequent." },
	{ "flight", FIELD(OPTION_SIZE, config.flight_size), .argument = "SIZE",
	  .help = "Keep each thread's last SIZE of events, such as 16M, and save them at a "
		  "trigger, a snapshot or the end." },
	{ "trigger", FIELD(OPTION_PARSED, config), .parse = parse_trigger,
	  .argument = "PATTERN@TIME",
	  .help = "With --flight, save when such a call takes longer; may be repeated." },
	{ "max-snapshots", FIELD(OPTION_SIZE, config.most_snapshots), .argument = "N",
	  .initial = "20", .help = "After N, save only for a call twice as slow as any before." },
	{ "when-full", FIELD(OPTION_PARSED, config.drops_when_full), .parse = parse_when_full,
	  .argument = "wait|drop", .initial = "wait",
	  .help = "What a thread does if the collector falls behind." },
	{ "context-switches", FIELD(OPTION_SWITCH, config.context_switches), .argument = "yes|no",
	  .initial = "yes", .help = "Tell waiting from working, if the kernel allows it." },
	{ "clock", FIELD(OPTION_PARSED, config.uses_system_clock), .parse = parse_clock,
	  .argument = "auto|system", .initial = "auto",
	  .help = "With system, never read the time stamp counter; hooks are then slow." },
	{ "translate", FIELD(OPTION_FLAG, config.translate),
	  .help = "Trace through the translator; the default for a program with no hooks." },
	{ "hooks", FIELD(OPTION_FLAG, hooks),
	  .help = "Trace by hooks, even if only a plugin or a child process has them." },
	{ "hot-calls", FIELD(OPTION_SIZE, config.hot_calls), .argument = "N",
	  .initial = DEFAULT_AS_TEXT(DEFAULT_HOT_CALLS) },
	{ "quiet", FIELD(OPTION_FLAG, quiet), .letter = 'q',
	  .help = "Print only warnings and errors." },
	{ "help", FIELD(OPTION_FLAG, help), .letter = 'h', .help = "Print this text." },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: everycall trace [OPTIONS] [--] PROGRAM [ARGS]\n\n"
	     "Records when each call of a program and its children began and ended.\n");
	options_print_help(stdout, trace_options);
	puts("\nExamples:\n"
	     "  gcc -O2 $(everycall config --cflags) game.c $(everycall config --libs) -o game\n"
	     "  everycall trace ./game && everycall report\n"
	     "  everycall trace --mute-hot --flight=16M --trigger=draw_frame@20ms ./game");
}

static struct error *check_options(struct trace_options *options, char **words)
{
	struct trace_config *config = &options->config;
	if (config->flight_size < LEAST_FLIGHT_SIZE)
		return error_new("--flight takes a size of at least 4K, such as --flight=16M");
	if (config->flight_size == NO_FLIGHT)
		config->flight_size = 0;
	if (config->triggers.count && !config->flight_size)
		return error_new("--trigger needs --flight=SIZE, such as --flight=16M");
	if (config->translate && options->hooks)
		return error_new("write either --translate or --hooks");
	return *words ? NULL
		      : error_new("name a program to run: everycall trace [OPTIONS] [--] PROGRAM "
				  "[ARGS]");
}

// Unless the user has chosen, each program is traced by its hooks if it has any.
static void choose_method(struct trace_options *options, const char *program)
{
	struct trace_config *config = &options->config;
	if (config->translate || options->hooks)
		return;
	unsigned kinds = hooks_in(program);
	config->translate = config->yields_to_hooks = !hooks_suffice(kinds, config);
	if (config->translate && kinds)
		log_note("the hooks of %s cannot see arguments, so the translator traces it; "
			 "inlined calls, blocks and marks are not recorded",
			 program);
}

static struct error *run(struct trace_options *options, char **words, int *status)
{
	struct error *error = options_parse(trace_options, &words, options);
	if (!error && options->help) {
		print_help();
		*status = 0;
		return NULL;
	}
	if ((error = error ?: check_options(options, words)))
		return error;
	log_set_quiet(options->quiet);

	CLEANUP(free_memory) char *program = NULL;
	if ((error = program_find(words[0], &program))) {
		*status = STATUS_NOT_FOUND;
		return error;
	}
	choose_method(options, program);
	return launch_trace(&options->config, program, words, status);
}

static void free_config(struct trace_config *config)
{
	ARRAY_FOR_EACH(trigger, config->triggers)
		free(trigger->pattern);
	ARRAY_FOR_EACH(choice, config->argument_choices) {
		ARRAY_FOR_EACH(argument, choice->arguments)
			free(*argument);
		free(choice->arguments.items);
		free(choice->pattern);
		free(choice->option);
	}
	free(config->argument_choices.items);
	free(config->triggers.items);
	free(config->only.items);
	free(config->skip.items);
}

struct error *command_trace(char **words, int *status)
{
	struct trace_options options = { .config.flight_size = NO_FLIGHT };
	*status = STATUS_OWN_FAILURE;
	struct error *error = run(&options, words, status);
	free_config(&options.config);
	return error;
}
