#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "channel/session.h"
#include "cli/commands.h"
#include "launch/program.h"
#include "trace/hooks.h"

#include <stdio.h>
#include <string.h>

#define STATUS_BAD_USAGE 2
#define MOST_TYPOS 2

static const struct command {
	const char *name, *help;
	struct error *(*run)(char **words, int *status);
} commands[] = {
	{ "count", "Write an exact profile of an unmodified program.", command_count },
	{ "trace", "Record a timeline of calls.", command_trace },
	{ "report", "Show what is slow: tables, trees and source.", command_report },
	{ "diff", "Show what changed between two runs, and why.", command_diff },
	{ "view", "Open a profile or a trace in a browser.", command_view },
	{ "export", "Write other tools' formats.", command_export },
	{ "pgo", "Write a profile for a compiler.", command_pgo },
	{ "control", "Steer a running count or trace.", command_control },
	{ "config", "Print flags and paths for builds.", command_config },
};

static void print_usage(FILE *out)
{
	fputs("Usage: everycall COMMAND [OPTIONS]\n\n", out);
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].help);
	fputs("\nSee `everycall COMMAND --help` for options, and `everycall --version`.\n", out);
}

static struct error *start_with_hooks(char **words, int *status)
{
	return hooks_exec((int)strtol(words[ENGINE_ARGUMENT_SESSION], NULL, 10),
			  words[ENGINE_ARGUMENT_PROGRAM], words + ENGINE_ARGUMENT_COUNT, status);
}

static int run(struct error *(*command)(char **words, int *status), char **words)
{
	int status = STATUS_BAD_USAGE;
	struct error *error = command(words, &status);
	if (error)
		log_error(error);
	return status;
}

static struct error *unknown_command(const char *name, const char *nearest)
{
	if (text_distance(name, nearest) <= MOST_TYPOS)
		return error_new("unknown command %s; did you mean %s?", name, nearest);
	CLEANUP(free_memory) char *program = NULL;
	error_free(program_find(name, &program));
	if (program)
		return error_new("unknown command %s; to profile it, write: everycall count %s",
				 name, name);
	return error_new("unknown command %s; everycall --help lists them", name);
}

static int run_by_name(const char *name, char **words)
{
	const struct command *nearest = commands;
	for (const struct command *command = commands; command < commands + COUNT_OF(commands);
	     command++)
		if (text_distance(name, command->name) < text_distance(name, nearest->name))
			nearest = command;
	if (strcmp(name, nearest->name) == 0)
		return run(nearest->run, words);
	log_error(unknown_command(name, nearest->name));
	return STATUS_BAD_USAGE;
}

int main(int argc, char **argv)
{
	const char *own_name = argc ? text_base_name(argv[0]) : "";
	if (strcmp(own_name, "valgrind") == 0)
		return run(command_valgrind, argv + 1);
	if (strcmp(own_name, HOOKS_STARTER_NAME) == 0 && argc > ENGINE_ARGUMENT_COUNT)
		return run(start_with_hooks, argv);
	if (strcmp(own_name, "callgrind_control") == 0)
		return run(command_callgrind_control, argv + 1);
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_BAD_USAGE;
	}
	if (strcmp(argv[1], "help") == 0 && argc > 2)
		return run_by_name(argv[2], (char *[]){ "--help", NULL });
	if (text_matches_any("--help,-h,help", argv[1])) {
		print_usage(stdout);
		return 0;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("everycall " EVERYCALL_VERSION);
		return 0;
	}
	return run_by_name(argv[1], argv + 2);
}
