#include "cli/commands.h"

#include "base/log.h"
#include "channel/session.h"
#include "cli/options.h"
#include "launch/launch.h"

struct count_options {
	struct count_config config;
	bool help;
};

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct count_options, field)
#define IGNORED(pattern)                                  \
	{                                                 \
		.name = (pattern), .type = OPTION_IGNORED \
	}
#define REFUSED(pattern, harmless)                                               \
	{                                                                        \
		.name = (pattern), .type = OPTION_REFUSED, .initial = (harmless) \
	}

// clang-format off
static const struct option_spec count_options[] = {
	{ "callgrind-out-file", FIELD(TEXT, config.output), .letter = 'o', .argument = "FILE",
	  .initial = "callgrind.out.%p", .help = "The profile; may hold %p, %n, %q{VAR}." },
	{ "dump-line", FIELD(SWITCH, config.style.lines), .initial = "yes",
	  .help = "Give costs by source line." },
	{ "dump-instr", FIELD(SWITCH, config.style.addresses), .initial = "no",
	  .help = "Give costs by instruction." },
	{ "compress-strings", FIELD(SWITCH, config.style.compress_names), .initial = "yes",
	  .help = "Spell each name only once." },
	{ "compress-pos", FIELD(SWITCH, config.style.compress_positions), .initial = "yes",
	  .help = "Write relative positions." },
	{ "demangle", FIELD(SWITCH, config.demangle), .initial = "yes",
	  .help = "Demangle C++ and Rust names." },
	{ "skip-plt", FIELD(SWITCH, config.skip_plt), .initial = "yes",
	  .help = "Charge PLT stubs to callers." },
	{ "fn-skip", FIELD(LIST, config.skipped_functions), .argument = "PATTERN",
	  .help = "Charge matching functions to callers; repeatable." },
	{ "obj-skip", FIELD(LIST, config.skipped_objects), .argument = "OBJECT",
	  .help = "The same for a whole object: a path, name or pattern." },
	{ "read-inline-info", FIELD(SWITCH, config.inlined_functions), .initial = "no",
	  .help = "Mark inlined functions with cfni=." },
	{ "separate-threads", FIELD(SWITCH, config.separate_threads), .initial = "no",
	  .help = "Write a file for each thread." },
	{ "trace-children", FIELD(SWITCH, config.trace_children), .initial = "no",
	  .help = "Follow programs through exec." },
	{ "trace-children-skip", FIELD(TEXT, config.skipped_children), .argument = "PATTERN,...",
	  .help = "Except those with a matching path." },
	{ "trace-children-skip-by-arg", FIELD(TEXT, config.skipped_by_argument),
	  .argument = "PATTERN,...", .help = "Except those with a matching argument." },
	{ "code-cache-size", FIELD(SIZE, config.code_cache_size), .argument = "SIZE",
	  .initial = "256M", .help = "Room for translated code." },
	{ "log-file", FIELD(TEXT, config.log_file), .argument = "FILE",
	  .help = "Send messages to a file." },
	{ "log-fd", FIELD(SIZE, config.log_fd), .argument = "N", .initial = "2",
	  .help = "Send messages to a descriptor." },
	{ "quiet", FIELD(FLAG, config.quiet), .letter = 'q',
	  .help = "Print only warnings and errors." },
	{ "help", FIELD(FLAG, help), .letter = 'h', .help = "Print this text." },

	REFUSED("tool", "callgrind"), REFUSED("cpu", "host"), REFUSED("repeatable", NULL),
	REFUSED("combine-dumps", "no"), REFUSED("instr-atstart", "yes"),
	REFUSED("collect-atstart", "yes"), REFUSED("collect-scope", "thread"),
	REFUSED("toggle-collect", NULL), REFUSED("dump-before", NULL), REFUSED("dump-after", NULL),
	REFUSED("zero-before", NULL), REFUSED("dump-every-bb", "0"), REFUSED("cache-sim", "no"),
	REFUSED("simulate-cache", "no"), REFUSED("I1", NULL), REFUSED("D1", NULL),
	REFUSED("LL", NULL), REFUSED("L2", NULL), REFUSED("branch-sim", "no"),
	REFUSED("simulate-wb", "no"), REFUSED("simulate-hwpref", "no"), REFUSED("cacheuse", "no"),
	REFUSED("cycle-estimation", "no"), REFUSED("collect-systime", "no"),
	REFUSED("collect-jumps", "no"), REFUSED("trace-jump", "no"), REFUSED("collect-bus", "no"),
	REFUSED("separate-callers", "0"), REFUSED("separate-callers*", NULL),
	REFUSED("separate-recs", "2"), REFUSED("separate-recs*", NULL),
	REFUSED("skip-direct-rec", "no"), REFUSED("separate-par", NULL),
	REFUSED("separate-par-limit", "1000"), REFUSED("pop-on-jump", "no"),
	REFUSED("fn-group*", NULL),
	REFUSED("mangle-names", "yes"), REFUSED("dump-bb", "no"), REFUSED("dump-bbs", "no"),
	REFUSED("compress-mangled", "no"), REFUSED("show-below-main", "no"),
	REFUSED("child-silent-after-fork", "no"), REFUSED("extra-debuginfo-path", NULL),
	REFUSED("enable-debuginfod", "no"), REFUSED("main-stacksize", NULL),
	REFUSED("time-stamp", "no"), REFUSED("log-socket", NULL), REFUSED("vgdb-prefix", NULL),
	REFUSED("rep-bulk-cost", "yes"), REFUSED("allow-file-caps", "no"),

	{ .name = "verbose", .type = OPTION_IGNORED, .letter = 'v' },
	IGNORED("error-exitcode"), IGNORED("smc-check"), IGNORED("fair-sched"),
	IGNORED("scheduling-quantum"), IGNORED("vgdb"), IGNORED("vgdb-poll"), IGNORED("vgdb-error"),
	IGNORED("num-callers"), IGNORED("error-limit"), IGNORED("suppressions"),
	IGNORED("default-suppressions"), IGNORED("gen-suppressions"), IGNORED("track-fds"),
	IGNORED("keep-debuginfo"), IGNORED("read-var-info"), IGNORED("fullpath-after"),
	IGNORED("max-stackframe"), IGNORED("max-threads"), IGNORED("run-libc-freeres"),
	IGNORED("run-cxx-freeres"), IGNORED("sim-hints"), IGNORED("kernel-variant"),
	IGNORED("soname-synonyms"), IGNORED("sigill-diagnostics"), IGNORED("show-emwarns"),
	IGNORED("dsymutil"), IGNORED("num-transtab-sectors"), IGNORED("avg-transtab-entry-size"),
	IGNORED("valgrind-stacksize"), IGNORED("aspace-minaddr"), IGNORED("vex-*"), IGNORED("px-*"),
	IGNORED("collect-alloc"), IGNORED("ct-verbose*"), IGNORED("ct-vstart"),
	{ 0 },
};
// clang-format on

static void print_help(void)
{
	puts("Usage: everycall count [OPTIONS] [--] PROGRAM [ARGS]\n\n"
	     "Runs a program, counts every instruction and call, and writes a Callgrind "
	     "profile.\n");
	options_print_help(stdout, count_options);
	puts("\nExample: everycall count -o gzip.out gzip -k big.txt");
}

static struct error *run(struct count_options *options, char **words, int *status)
{
	struct error *error = options_parse(count_options, &words, options);
	if (error)
		return error;
	if (options->help) {
		print_help();
		*status = 0;
		return NULL;
	}
	if (!*words)
		return error_new(
			"name a program to run: everycall count [OPTIONS] [--] PROGRAM [ARGS]");
	log_set_quiet(options->config.quiet);
	return launch_count(&options->config, words, status);
}

struct error *command_count(char **words, int *status)
{
	struct count_options options = { 0 };
	*status = STATUS_OWN_FAILURE;
	struct error *error = run(&options, words, status);
	free(options.config.skipped_functions.items);
	free(options.config.skipped_objects.items);
	return error;
}
