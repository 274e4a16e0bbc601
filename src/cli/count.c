#include "cli/count.h"

#include "base/log.h"
#include "channel/call_stacks.h"
#include "channel/session.h"
#include "cli/commands.h"
#include "cli/function_options.h"
#include "cli/machine_options.h"
#include "cli/recorded_options.h"
#include "cli/run_options.h"
#include "count/launch.h"
#include "launch/engine.h"

struct count_options {
	struct count_config config; // First, so that the table's offsets hold for it too.
	bool help, wants_stacks;
	uint64_t stacks_limit;
};

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct count_options, field)
#define SETTING(kind, field) FIELD(kind, config.settings.field)
// clang-format off
#define PARSED(parser, form) FIELD(PARSED, config), .parse = (parser), .argument = (form)
#define RARE_EVENT(event) SETTING(SWITCH, rare_events.is_wanted[event])
#define IGNORED(pattern) { .name = (pattern), .type = OPTION_IGNORED }
#define REFUSED(pattern, harmless) { .name = (pattern), .type = OPTION_REFUSED, .initial = (harmless) }

static const struct option_spec count_options[] = {
	{ "callgrind-out-file", FIELD(TEXT, config.output), .letter = 'o', .argument = "FILE",
	  .initial = "callgrind.out.%p", .help = "The profile, or DIRECTORY/; may hold %p, %n, %q{VAR}." },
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
	{ "fn-skip", PARSED(parse_fn_skip, "PATTERN"),
	  .help = "Charge matching functions to callers; repeatable." },
	{ "obj-skip", FIELD(LIST, config.skipped_objects), .argument = "OBJECT",
	  .help = "The same for a whole object: a path, name or pattern." },
	{ "read-inline-info", FIELD(SWITCH, config.inlined_functions), .initial = "no",
	  .help = "Mark inlined functions with cfni=." },
	{ "stacks", FIELD(SWITCH, wants_stacks), .initial = "no",
	  .help = "Also record the cost and the calls of every call stack." },
	{ "stacks-limit", FIELD(SIZE, stacks_limit), .argument = "N", .initial = "1000000",
	  .help = "The most stacks; later ones lose their middle." },
	{ "heap", SETTING(SWITCH, counts_heap), .initial = "no",
	  .help = "Count allocations, the peak and leaks; implies --stacks." },
	{ "heap-allocator", PARSED(parse_heap_allocator, "PATTERN:PARAMETER,..."),
	  .help = "The program's own, such as pool_get:_,size; repeatable." },
	{ "separate-callers", FIELD(SIZE, config.callers), .argument = "N", .initial = "0",
	  .help = "Split functions by N callers." },
	{ "separate-callers*", PARSED(parse_separate_for_function, "PATTERN"),
	  .help = "With a number for the *: only matching functions." },
	{ "separate-recs", FIELD(SIZE, config.levels), .argument = "N", .initial = "2",
	  .help = "Split functions into N recursion levels." },
	{ "separate-recs*", PARSED(parse_separate_for_function, "PATTERN"),
	  .help = "With a number for the *: only matching functions." },
	{ "skip-direct-rec", SETTING(SWITCH, skip_direct_recursion), .initial = "no",
	  .help = "Direct recursion adds no level." },
	{ "separate-par", PARSED(parse_separate_par, "PATTERN:ARG[:BORDERS|log2]"),
	  .help = "Split matching functions by an argument, such as size, request->id or 2l." },
	{ "separate-par-limit", SETTING(SIZE, most_values), .argument = "N", .initial = "1000",
	  .help = "Values told apart per argument." },
	{ "instr-atstart", PARSED(parse_instrumentation, "yes|no|inherit"), .initial = "yes",
	  .help = "Instrument before any request; inherit: as before the exec." },
	{ "collect-atstart", SETTING(SWITCH, collect_at_start), .initial = "yes",
	  .help = "Collect outside toggled regions." },
	{ "toggle-collect", PARSED(parse_toggle_collect, "PATTERN"),
	  .help = "Collect only inside matching functions; repeatable." },
	{ "collect-scope", PARSED(parse_scope, "thread|process"), .initial = "thread",
	  .help = "Whose work a region holds." },
	{ "dump-before", PARSED(parse_dump_before, "PATTERN"),
	  .help = "Write a part on entering matching functions." },
	{ "dump-after", PARSED(parse_dump_after, "PATTERN"),
	  .help = "Write a part on leaving them." },
	{ "zero-before", PARSED(parse_zero_before, "PATTERN"),
	  .help = "Drop all costs on entering them." },
	{ "dump-every-bb", SETTING(SIZE, blocks_per_dump), .argument = "N", .initial = "0",
	  .help = "Write a part every N basic blocks." },
	{ "collect-jumps", SETTING(SWITCH, collect_jumps), .initial = "no",
	  .help = "Count jumps." },
	{ "collect-bus", RARE_EVENT(EVENT_BUS), .initial = "no",
	  .help = "Count atomic instructions." },
	{ "collect-systime", PARSED(parse_time_unit, "no|yes|msec|usec|nsec"), .initial = "no",
	  .help = "Count and time system calls." },
	{ "I1", PARSED(parse_instruction_cache, "SIZE,WAYS,LINE"), .initial = "32768,8,64",
	  .help = "The instruction cache; turns --cache-sim on." },
	{ "D1", PARSED(parse_data_cache, "SIZE,WAYS,LINE"), .initial = "32768,8,64",
	  .help = "The data cache; likewise." },
	{ "LL", PARSED(parse_last_level_cache, "SIZE,WAYS,LINE"), .initial = "8388608,16,64",
	  .help = "The shared last level; likewise." },
	{ "cache-sim", SETTING(SWITCH, simulation.caches), .initial = "no",
	  .help = "Count accesses and cache misses." },
	{ "simulate-wb", PARSED(parse_write_backs, "no|yes"), .initial = "no",
	  .help = "Also count write-backs; turns --cache-sim on." },
	{ "simulate-hwpref", PARSED(parse_prefetches, "no|yes"), .initial = "no",
	  .help = "Prefetch into the last level; likewise." },
	{ "cacheuse", PARSED(parse_line_use, "no|yes"), .initial = "no",
	  .help = "Also count how well lines are used; likewise." },
	{ "branch-sim", SETTING(SWITCH, simulation.branches), .initial = "no",
	  .help = "Count branches and mispredictions." },
	{ "cycles", SETTING(FLAG, simulation.cycles),
	  .help = "Estimate time, in cycles of one fixed machine." },
	{ "cycle-estimation", SETTING(SWITCH, simulation.instruction_costs), .initial = "no",
	  .help = "Add up throughputs and latencies on Zen 4: Ct and Cl." },
	{ "rep-bulk-cost", SETTING(SWITCH, simulation.bulk_strings), .initial = "yes",
	  .help = "With those and caches, rep movs and stos cost by bytes." },
	{ "cpu", PARSED(parse_cpu, "host|haswell"), .initial = "host",
	  .help = "The processor that the program sees." },
	{ "repeatable", SETTING(FLAG, repeatable),
	  .help = "Also fix random bytes and the clock; never for real keys." },
	{ "threads", PARSED(parse_threads, "parallel|serial"),
	  .help = "Serial runs one thread at a time; --repeatable implies it." },
	{ "combine-dumps", FIELD(SWITCH, config.combine_dumps), .initial = "no",
	  .help = "Put all parts in one file." },
	{ "separate-threads", SETTING(SWITCH, separate_threads), .initial = "no",
	  .help = "Write a file for each thread." },
	{ "trace-children", SETTING(SWITCH, trace_children), .initial = "no",
	  .help = "Follow programs through exec." },
	{ "trace-children-skip", FIELD(TEXT, config.skipped_children), .argument = "PATTERN,...",
	  .help = "Except those with a matching path." },
	{ "trace-children-skip-by-arg", FIELD(TEXT, config.skipped_by_argument),
	  .argument = "PATTERN,...", .help = "Except those with a matching argument." },
	{ "code-cache-size", SETTING(SIZE, code_cache_size), .argument = "SIZE",
	  .initial = DEFAULT_CODE_CACHE_SIZE, .help = "Room for translated code." },
	{ "reuse-code", SETTING(SWITCH, reuses_code), .initial = "yes",
	  .help = "Keep translated code for later processes, in ~/.cache/everycall." },
	{ "enable-debuginfod", FIELD(SWITCH, config.uses_debuginfod), .initial = "yes",
	  .help = "Ask the servers in DEBUGINFOD_URLS for names." },
	{ "log-file", FIELD(TEXT, config.log_file), .argument = "FILE",
	  .help = "Send messages to a file." },
	{ "log-fd", FIELD(SIZE, config.log_fd), .argument = "N", .initial = "2",
	  .help = "Send messages to a descriptor." },
	{ "quiet", FIELD(FLAG, config.quiet), .letter = 'q',
	  .help = "Print only warnings and errors." },
	{ "help", FIELD(FLAG, help), .letter = 'h', .help = "Print this text." },

	{ "child-silent-after-fork", FIELD(SWITCH, config.forks_are_silent) },
	{ "fair-sched", PARSED(parse_fair_scheduling, "no|yes|try") },
	{ "hot-calls", SETTING(SIZE, hot_calls), .argument = "N",
	  .initial = DEFAULT_AS_TEXT(DEFAULT_HOT_CALLS) },

	// Older names.
	{ "L2", PARSED(parse_last_level_cache, "SIZE,WAYS,LINE") },
	{ "simulate-cache", SETTING(SWITCH, simulation.caches) },
	{ "trace-jump", SETTING(SWITCH, collect_jumps) },

	REFUSED("tool", "callgrind"),
	REFUSED("pop-on-jump", "no"), REFUSED("fn-group*", NULL),
	REFUSED("mangle-names", "yes"), REFUSED("dump-bb", "no"), REFUSED("dump-bbs", "no"),
	REFUSED("compress-mangled", "no"), REFUSED("show-below-main", "no"),
	REFUSED("extra-debuginfo-path", NULL),
	REFUSED("main-stacksize", NULL),
	REFUSED("log-socket", NULL), REFUSED("xml", "no"),
	REFUSED("allow-mismatched-debuginfo", "no"), REFUSED("debuginfo-server", NULL),
	REFUSED("modify-fds", "no"), REFUSED("require-text-symbol", NULL),
	REFUSED("allow-file-caps", "no"),

	{ .name = "verbose", .type = OPTION_IGNORED, .letter = 'v' },
	IGNORED("error-exitcode"), IGNORED("smc-check"),
	IGNORED("scheduling-quantum"), IGNORED("vgdb"), IGNORED("vgdb-*"),
	IGNORED("num-callers"), IGNORED("error-limit"), IGNORED("suppressions"),
	IGNORED("default-suppressions"), IGNORED("gen-suppressions"), IGNORED("track-fds"),
	IGNORED("keep-debuginfo"), IGNORED("read-var-info"), IGNORED("fullpath-after"),
	IGNORED("max-stackframe"), IGNORED("max-threads"), IGNORED("run-libc-freeres"),
	IGNORED("run-cxx-freeres"), IGNORED("sim-hints"), IGNORED("kernel-variant"),
	IGNORED("soname-synonyms"), IGNORED("sigill-diagnostics"), IGNORED("show-emwarns"),
	IGNORED("dsymutil"), IGNORED("num-transtab-sectors"), IGNORED("avg-transtab-entry-size"),
	IGNORED("valgrind-stacksize"), IGNORED("aspace-minaddr"), IGNORED("vex-*"), IGNORED("px-*"),
	IGNORED("collect-alloc"), IGNORED("ct-verbose*"), IGNORED("ct-vstart"),
	IGNORED("command-line-only"), IGNORED("time-stamp"), IGNORED("exit-on-first-error"),
	IGNORED("error-markers"), IGNORED("input-fd"), IGNORED("merge-recursive-frames"),
	IGNORED("xml-*"), IGNORED("xtree-*"), IGNORED("alignment"), IGNORED("*redzone-size"),
	IGNORED("unw-stack-scan-*"), IGNORED("resync-filter"), IGNORED("launched-with-multi"),
	{ .name = "show-error-list", .type = OPTION_IGNORED, .letter = 's' },

	// These are for debugging Valgrind itself.
	{ .name = "debug-dump", .type = OPTION_IGNORED, .letter = 'd' },
	IGNORED("stats"), IGNORED("sanity-level"), IGNORED("profile-*"), IGNORED("dump-error"),
	IGNORED("trace-flags"), IGNORED("trace-not*"), IGNORED("trace-syscalls"),
	IGNORED("trace-signals"), IGNORED("trace-symtab*"), IGNORED("trace-cfi"),
	IGNORED("trace-redir"), IGNORED("trace-sched"), IGNORED("trace-malloc"),
	IGNORED("sym-offsets"), IGNORED("progress-interval"), IGNORED("wait-for-gdb"),

	{ "pid", OPTION_HINT, .letter = 'p',
	  .hint = "everycall cannot attach to a running process; start the program under it" },
	{ "call-graph", OPTION_HINT, .letter = 'g', .hint = "calls are always recorded" },
	{ "freq", OPTION_HINT, .letter = 'F', .hint = "nothing is sampled: every instruction is counted" },
	{ "event", OPTION_HINT, .letter = 'e', .hint = "--cache-sim and --branch-sim add events" },
	{ "output", OPTION_HINT, .hint = "-o FILE names the profile" },
	{ "follow-forks", OPTION_HINT, .letter = 'f', .hint = "--trace-children follows children" },
	{ "deterministic-*", OPTION_HINT, .hint = "--repeatable fixes random bytes and the clock" },
	{ 0 },
};
// clang-format on

struct count_config count_default_config(void)
{
	struct count_options options = { 0 };
	error_free(options_parse(count_options, &(char **){ (char *[]){ NULL } }, &options));
	return options.config;
}

void count_print_options(void)
{
	options_print_help(stdout, count_options);
}

static void print_help(void)
{
	puts("Usage: everycall count [OPTIONS] [--] PROGRAM [ARGS]\n\n"
	     "Runs a program, counts every instruction and call, and writes a Callgrind "
	     "profile.\n");
	count_print_options();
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
	if (options->config.levels < 1 ||
	    MAX(options->config.levels, options->config.callers) > MOST_LEVELS)
		return error_new("--separate-recs takes a number from 1 to %d, and "
				 "--separate-callers from 0",
				 MOST_LEVELS);
	if (options->stacks_limit < 1 || options->stacks_limit > MOST_CALL_STACKS)
		return error_new("--stacks-limit takes a number from 1 to %d", MOST_CALL_STACKS);
	options->wants_stacks |= options->config.settings.counts_heap;
	options->config.settings.most_stacks = options->wants_stacks ? options->stacks_limit : 0;
	if (!*words)
		return error_new(
			"name a program to run: everycall count [OPTIONS] [--] PROGRAM [ARGS]");
	log_set_quiet(options->config.quiet || options->config.dialect != DIALECT_OWN);
	config_derive_settings(&options->config);
	struct count_config defaults = count_default_config();
	if ((error = settle_simulation(&options->config.settings.simulation,
				       &defaults.settings.simulation)))
		return error;
	options->config.recorded_options =
		recorded_options(count_options, &options->config, &defaults);
	return launch_count(&options->config, words, status);
}

struct error *count_run(char **words, enum dialect dialect, int *status)
{
	struct count_options options = { .config.dialect = dialect };
	*status = STATUS_OWN_FAILURE;
	struct error *error = run(&options, words, status);
	ARRAY_FOR_EACH(choice, options.config.choices) {
		free(choice->option);
		free(choice->pattern);
		split_free(&choice->split);
	}
	words_clear(&options.config.recorded_options);
	free(options.config.choices.items);
	free(options.config.skipped_objects.items);
	return error;
}

struct error *command_count(char **words, int *status)
{
	return count_run(words, DIALECT_OWN, status);
}
