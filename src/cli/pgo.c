#include "cli/commands.h"

#include "base/log.h"
#include "base/options.h"
#include "base/output_file.h"
#include "base/text.h"
#include "channel/session.h"
#include "cli/count.h"
#include "launch/engine.h"
#include "pgo/branch_samples.h"
#include "pgo/training.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STANDARD_OUTPUT "/dev/stdout"

struct pgo_options {
	const char *binary, *perf_script, *mapped_as;
	struct pgo_output output;
	struct count_config count; // For a run under the translator.
	bool quiet, help;
};

static struct error *parse_format(const char *name, const char *value, void *field)
{
	static const char *const words[] = { [FORMAT_LLVM] = "llvm",
					     [FORMAT_UNSYMBOLIZED] = "unsymbolized",
					     [FORMAT_BOLT] = "bolt",
					     [FORMAT_GCC] = "gcc" };
	for (size_t i = 0; i < COUNT_OF(words); i++) {
		if (strcmp(value, words[i]) == 0) {
			*(enum pgo_format *)field = i;
			return NULL;
		}
	}
	return error_new("--%s takes llvm, unsymbolized, bolt or gcc, not '%s'", name, value);
}

static struct error *parse_release(const char *name, const char *value, void *field)
{
	const char *end = value;
	uint64_t release;
	if (!text_read_decimal(&end, &release) || *end || !release || release > UINT16_MAX)
		return error_new("--%s takes a major version, such as 16, not '%s'", name, value);
	*(unsigned *)field = release;
	return NULL;
}

#define FIELD(kind, field) OPTION_FIELD(OPTION_##kind, struct pgo_options, field)

static const struct option_spec pgo_options[] = {
	{ "binary", FIELD(TEXT, binary), .argument = "BIN",
	  .help = "The executable or shared library to profile." },
	{ "output", FIELD(TEXT, output.path), .letter = 'o', .argument = "OUT",
	  .help = "The profile; - is standard output." },
	{ "format", FIELD(PARSED, output.format), .parse = parse_format, .argument = "F",
	  .initial = "llvm", .help = "llvm, unsymbolized, bolt or gcc." },
	{ "gcc-release", FIELD(PARSED, output.gcc_release), .parse = parse_release, .argument = "N",
	  .help = "Write for GCC N, and not for the GCC that built BIN." },
	{ "perf-script", FIELD(TEXT, perf_script), .argument = "FILE",
	  .help = "Read branch samples instead of running a program." },
	{ "mapped-as", FIELD(TEXT, mapped_as), .argument = "NAME",
	  .help = "The name or path that BIN had in those samples." },
	{ "use-offset", FIELD(SWITCH, output.use_offset), .initial = "yes",
	  .help = "Unsymbolized addresses count from the code's start." },
	{ "code-cache-size", FIELD(SIZE, count.settings.code_cache_size), .argument = "SIZE",
	  .initial = DEFAULT_CODE_CACHE_SIZE, .help = "Room for translated code." },
	{ "hot-calls", FIELD(SIZE, count.settings.hot_calls), .argument = "N",
	  .initial = DEFAULT_AS_TEXT(DEFAULT_HOT_CALLS) },
	{ "quiet", FIELD(FLAG, quiet), .letter = 'q', .help = "Print only warnings and errors." },
	{ "help", FIELD(FLAG, help), .letter = 'h', .help = "Print this text." },
	{ 0 },
};

static void print_help(void)
{
	puts("Usage: everycall pgo --binary=BIN [OPTIONS] -o OUT [--] PROGRAM [ARGS]\n"
	     "       everycall pgo --binary=BIN [OPTIONS] -o OUT --perf-script=FILE\n\n"
	     "Writes a profile of BIN for Clang, GCC or BOLT: from the exact counts of a run,\n"
	     "with all its processes, or from the text of\n"
	     "perf script --show-mmap-events -F pid,ip,brstack.\n");
	options_print_help(stdout, pgo_options);
	puts("\nExample: clang -O2 -g -fdebug-info-for-profiling app.c -o app\n"
	     "         everycall pgo --binary=app -o app.prof -- ./app typical-input\n"
	     "         clang -O2 -g -fdebug-info-for-profiling -fprofile-sample-use=app.prof app.c "
	     "-o app");
}

static bool is_same_file(const char *a, const char *b)
{
	struct stat left, right;
	return b && stat(a, &left) == 0 && stat(b, &right) == 0 && S_ISREG(left.st_mode) &&
	       left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

static struct error *check_choices(const struct pgo_options *options, bool has_program)
{
	const char *path = options->output.path;
	if (!options->binary)
		return error_new("name the executable or library to profile, with --binary=BIN");
	if (!path)
		return error_new("name the profile to write, with -o OUT");
	if (has_program == (options->perf_script != NULL))
		return error_new("give either a program to run, after --, or --perf-script=FILE%s",
				 has_program ? ", but not both" : "");
	if (options->mapped_as && has_program)
		return error_new(
			"--mapped-as goes with --perf-script; a run finds the binary by itself");
	if (options->output.gcc_release && options->output.format != FORMAT_GCC)
		return error_new("--gcc-release goes with --format=gcc");
	if (is_same_file(path, options->binary) || is_same_file(path, options->perf_script))
		return error_new("%s is an input, and would be overwritten; give -o another name",
				 path);
	return NULL;
}

static struct error *convert(const struct pgo_options *options, struct binary *binary)
{
	int fd = strcmp(options->output.path, STANDARD_OUTPUT) == 0 ? STDOUT_FILENO : -1;
	CLEANUP(traffic_free) struct traffic traffic = { 0 };
	CLEANUP(input_close) struct input *input = NULL;
	uint64_t samples = 0;
	struct error *error = fd < 0 ? output_check(options->output.path) : NULL;
	error = error ?: input_open(options->perf_script, &input);
	error = error ?: branch_samples_read(input, binary, options->mapped_as, &traffic, &samples);
	if (error)
		return error;
	input_close(&input);
	char digits[GROUPED_SIZE];
	CLEANUP(free_memory)
	char *origin = format_text("%s sample%s in %s", text_grouped(samples, digits),
				   samples == 1 ? "" : "s", binary->path);
	return pgo_output_write(&options->output, fd, binary, &traffic, origin);
}

static struct error *run(struct pgo_options *options, char **program, int *status)
{
	log_set_quiet(options->quiet);
	if (strcmp(options->output.path, "-") == 0)
		options->output.path = STANDARD_OUTPUT;
	CLEANUP(binary_close) struct binary *binary = NULL;
	enum pgo_format format = options->output.format;
	struct error *error =
		binary_open(options->binary, pgo_format_needs_debug_info(format), &binary);
	if (error)
		return error;
	if (binary->has_pseudo_probes && format == FORMAT_LLVM)
		log_warning("%s has pseudo probes, which a profile by lines does not use; write "
			    "--format=unsymbolized, and pass that through llvm-profgen",
			    binary->path);
	if (*program)
		return training_run(options->binary, &options->output, options->count, program,
				    status);
	error = convert(options, binary);
	*status = error ? STATUS_OWN_FAILURE : 0;
	return error;
}

struct error *command_pgo(char **words, int *status)
{
	struct pgo_options options = { .count = count_default_config() };
	*status = STATUS_OWN_FAILURE;
	struct error *error = options_parse(pgo_options, &words, &options);
	if (!error && options.help) {
		print_help();
		*status = 0;
		return NULL;
	}
	return error ?: check_choices(&options, *words) ?: run(&options, words, status);
}
