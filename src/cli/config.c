#include "cli/commands.h"

#include "base/array.h"
#include "base/options.h"
#include "base/own_file.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>

#define HEADER "include/everycall.h"

struct config_options {
	text_list answers; // Owned, in the order asked.
	bool help;
};

// The folder of one of our files, as one word for make, or for a shell's eval.
static struct error *find_folder(const char *name, const char *folder, char **word)
{
	char path[PATH_MAX];
	struct error *error = own_file_find(name, folder, path);
	if (error)
		return error;
	struct text_stream stream;
	FILE *out = text_stream_open(&stream);
	for (const char *c = path, *end = text_base_name(path) - 1; c < end; c++) {
		if (isascii(*c) && !isalnum(*c) && !strchr("/._-+,:=@%~", *c))
			fputc('\\', out);
		fputc(*c, out);
	}
	*word = text_stream_close(&stream);
	return NULL;
}

static struct error *answer_cflags(const char *name, const char *compiler, void *answers)
{
	if (compiler && !text_matches_any("gcc,clang", compiler))
		return error_new("write --%s=gcc or --%s=clang", name, name);
	CLEANUP(free_memory) char *folder = NULL;
	struct error *error = find_folder(HEADER, ".", &folder);
	if (error)
		return error;
	const char *hooks = compiler && strcmp(compiler, "clang") == 0 ? CLANG_HOOKS : GCC_HOOKS;
	ARRAY_ADD(*(text_list *)answers, format_text("%s -I%s", hooks, folder));
	return NULL;
}

static struct error *answer_libs(const char *name, const char *value, void *answers)
{
	if (value)
		return error_new("--%s takes no value", name);
	CLEANUP(free_memory) char *folder = NULL;
	struct error *error = find_folder("libeverycall.so", "lib", &folder);
	if (!error)
		ARRAY_ADD(*(text_list *)answers,
			  format_text("-L%s -Wl,-rpath,%s -leverycall", folder, folder));
	return error;
}

static struct error *answer_path(const char *name, const char *value, void *answers)
{
	static const struct {
		const char *option, *file, *folder, *remedy;
	} paths[] = {
		{ "gcc-plugin", "instrument_attribute.so", "lib/everycall",
		  "install GCC's plugin headers (gcc-N-plugin-dev) and build everycall again" },
		{ "clang-plugin", "instrument_attribute_clang.so", "lib/everycall",
		  "install LLVM's headers (llvm-N-dev) and build everycall again" },
		{ "compat-dir", "compat", "libexec/everycall", "install everycall again" },
	};
	if (value)
		return error_new("--%s takes no value", name);
	size_t i = 0;
	while (strcmp(paths[i].option, name) != 0)
		i++;
	char path[PATH_MAX];
	struct error *missing = own_file_find(paths[i].file, paths[i].folder, path);
	if (missing) {
		struct error *error = error_new("%s; %s", error_text(missing), paths[i].remedy);
		error_free(missing);
		return error;
	}
	ARRAY_ADD(*(text_list *)answers, format_text("%s", path));
	return NULL;
}

#define ANSWER(function) \
	OPTION_FIELD(OPTION_PARSED, struct config_options, answers), .parse = (function)

static const struct option_spec config_options[] = {
	{ "cflags", ANSWER(answer_cflags),
	  .help = "Flags for GCC's cheapest hooks and <everycall.h>; --cflags=clang for Clang." },
	{ "libs", ANSWER(answer_libs), .help = "Flags that link libeverycall." },
	{ "gcc-plugin", ANSWER(answer_path), .help = "The plugin, for gcc -fplugin=." },
	{ "clang-plugin", ANSWER(answer_path), .help = "The plugin, for clang -fpass-plugin=." },
	{ "compat-dir", ANSWER(answer_path),
	  .help = "The folder whose valgrind and callgrind_control run everycall." },
	{ "help", OPTION_FIELD(OPTION_FLAG, struct config_options, help), .letter = 'h',
	  .help = "Print this text." },
	{ 0 },
};

static void free_options(struct config_options *options)
{
	ARRAY_FOR_EACH(answer, options->answers)
		free((char *)*answer);
	free(options->answers.items);
}

struct error *command_config(char **words, int *status)
{
	CLEANUP(free_options) struct config_options options = { 0 };
	struct error *error = options_parse(config_options, &words, &options);
	if (error)
		return error;
	if (options.help) {
		puts("Usage: everycall config OPTION...\n\n"
		     "Prints flags and paths for builds, on one line.\n");
		options_print_help(stdout, config_options);
		puts("\nExample: gcc -O2 $(everycall config --cflags) app.c "
		     "$(everycall config --libs)");
	} else if (*words || !options.answers.count) {
		return error_new("write everycall config --cflags[=gcc|clang] | --libs | "
				 "--gcc-plugin | --clang-plugin | --compat-dir");
	}
	for (size_t i = 0; i < options.answers.count; i++)
		printf("%s%c", options.answers.items[i],
		       i + 1 < options.answers.count ? ' ' : '\n');
	*status = 0;
	return NULL;
}
