#include "trace/hooks.h"

#include "base/memory.h"
#include "base/own_file.h"
#include "base/text.h"
#include "channel/session.h"
#include "channel/trace.h"
#include "symbols/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define RECORDER_NAME "libeverycall.so.1"

static unsigned kind_of_symbol(const char *name)
{
	if (strcmp(name, "__return__") == 0)
		return HOOKS_BARE;
	if (strcmp(name, "__cyg_profile_func_enter") == 0)
		return HOOKS_INSTRUMENTED;
	return text_matches_any("everycall_begin,everycall_scope_begin,everycall_mark", name)
		       ? HOOKS_API
		       : 0;
}

static unsigned imported_hooks(Elf *elf)
{
	unsigned kinds = 0;
	GElf_Shdr header;
	Elf_Data *table = elf_getdata(section_of_type(elf, SHT_DYNSYM, &header), NULL);
	GElf_Sym symbol;
	for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? elf_strptr(elf, header.sh_link, symbol.st_name)
					   : NULL;
		kinds |= name ? kind_of_symbol(name) : 0;
	}
	return kinds;
}

// The static library leaves this text even in a stripped program.
static bool holds_recorder(Elf *elf)
{
	static const char text[] = TRACE_CHANNEL_VARIABLE "=";
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(section_named(elf, ".rodata", &header), NULL);
	return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
}

static char *interpreter_of(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(section_named(elf, ".interp", &header), NULL);
	return data && data->d_buf ? copy_bytes(data->d_buf, data->d_size) : NULL;
}

// Gives a program's interpreter too, if that is asked for.
static unsigned hooks_of_file(int directory, const char *path, char **interpreter)
{
	elf_version(EV_CURRENT);
	CLEANUP(close_fd) int fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
	unsigned kinds = elf ? imported_hooks(elf) : 0;
	if (elf && interpreter && holds_recorder(elf))
		kinds |= HOOKS_BARE;
	if (elf && interpreter)
		*interpreter = interpreter_of(elf);
	elf_end(elf);
	return kinds;
}

// The loader's lines are like "libz.so.1 => /lib/libz.so.1 (0x7f00)".
static unsigned hooks_of_listing(FILE *listing, int directory)
{
	unsigned kinds = 0;
	CLEANUP(free_memory) char *line = NULL;
	for (size_t size = 0; getline(&line, &size, listing) > 0;) {
		char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
		char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
		if (end && end > path) {
			end[-1] = 0;
			kinds |= hooks_of_file(directory, path, NULL);
		}
	}
	return kinds;
}

// The program's own loader knows best where its libraries are. It runs none of their code.
static unsigned hooks_of_libraries(int directory, const char *interpreter, const char *program,
				   char *const *environment)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return 0;
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (directory != AT_FDCWD)
		posix_spawn_file_actions_addfchdir_np(&actions, directory);
	pid_t loader;
	const char *arguments[] = { interpreter, "--list", program, NULL };
	bool has_started = posix_spawn(&loader, interpreter, &actions, NULL, (char **)arguments,
				       environment) == 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	FILE *listing = fdopen(ends[0], "r");
	unsigned kinds = listing ? hooks_of_listing(listing, directory) : 0;
	if (listing)
		fclose(listing);
	if (has_started)
		waitpid(loader, NULL, 0);
	return kinds;
}

static unsigned hooks_of_program(int directory, const char *program, const char *library_path,
				 const char *preloaded)
{
	// The loader gets no other variable: LD_AUDIT, for one, would make it run a library's code.
	CLEANUP(free_memory) char *first = format_text("LD_LIBRARY_PATH=%s", library_path ?: "");
	CLEANUP(free_memory) char *second = format_text("LD_PRELOAD=%s", preloaded ?: "");
	CLEANUP(free_memory) char *interpreter = NULL;
	unsigned kinds = hooks_of_file(directory, program, &interpreter);
	if (kinds & ~HOOKS_API || !interpreter ||
	    !text_matches("ld-*", text_base_name(interpreter)))
		return kinds;
	return kinds | hooks_of_libraries(directory, interpreter, program,
					  (char *[]){ first, second, NULL });
}

unsigned hooks_in(const char *program)
{
	return hooks_of_program(AT_FDCWD, program, getenv("LD_LIBRARY_PATH"), getenv("LD_PRELOAD"));
}

unsigned hooks_in_next(const struct process *next, const char *path)
{
	CLEANUP(free_memory) char *link = format_text("/proc/%d/cwd", next->host_pid);
	CLEANUP(close_fd) int directory = open(link, O_PATH | O_CLOEXEC);
	// The loader would search its own directories for a name with no slash.
	CLEANUP(free_memory)
	char *program = format_text("%s%s", strchr(path, '/') ? "" : "./", path);
	return hooks_of_program(directory < 0 ? AT_FDCWD : directory, program,
				process_variable(next, "LD_LIBRARY_PATH"),
				process_variable(next, "LD_PRELOAD"));
}

bool hooks_suffice(unsigned kinds, const struct trace_config *config)
{
	return config->argument_choices.count ? (kinds & ~HOOKS_API) == HOOKS_BARE : kinds != 0;
}

// The channel's variable lists the item too, for children that get an environment of their own.
static void append_to_variable(const char *name, const char *item)
{
	CLEANUP(free_memory)
	char *listed = format_text("%s:%s=%s", getenv(TRACE_CHANNEL_VARIABLE), name, item);
	setenv(TRACE_CHANNEL_VARIABLE, listed, true);
	const char *old = getenv(name) ?: "";
	CLEANUP(free_memory) char *value = format_text("%s%s%s", old, *old ? ":" : "", item);
	setenv(name, value, true);
}

// Makes this process's environment one in which programs load the recorder and find the channel.
static struct error *set_environment(int segment)
{
	char path[PATH_MAX], number[16];
	struct error *error = own_file_find(RECORDER_NAME, "lib", path);
	if (error)
		return error;
	if (strchr(path, ':'))
		return error_new("the loader cannot preload %s, since its path has a colon", path);
	snprintf(number, sizeof(number), "%d", segment);
	setenv(TRACE_CHANNEL_VARIABLE, number, true);
	// LD_PRELOAD is split at spaces too.
	bool has_space = strchr(path, ' ');
	append_to_variable("LD_PRELOAD", has_space ? RECORDER_NAME : path);
	path[text_base_name(path) - path] = 0;
	if (has_space)
		append_to_variable("LD_LIBRARY_PATH", path);
	// AddressSanitizer would refuse to start after any other library.
	append_to_variable("ASAN_OPTIONS", "verify_asan_link_order=0");
	return NULL;
}

struct error *hooks_exec(int segment, const char *program, char *const *command, int *status)
{
	*status = STATUS_OWN_FAILURE;
	struct error *error = set_environment(segment);
	if (error)
		return error;
	execvp(program, command);
	*status = STATUS_CANNOT_RUN;
	return errno == ENOENT ? error_new("cannot run %s: its interpreter is missing", program)
			       : error_from_errno("cannot run %s", program);
}
