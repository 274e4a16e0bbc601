#include "engine/linux/exec.h"

#include "engine/cache/code_watch.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/proc_self.h"
#include "engine/linux/process.h"
#include "engine/linux/program_file.h"
#include "engine/linux/signals.h"
#include "engine/linux/syscalls.h"
#include "engine/world.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// The kernel allows at most 6 MiB of arguments and environment.
#define MOST_TEXT (8ul << 20)
#define MOST_WORDS (1ul << 20)

struct exec_memory {
	struct program_file file;
	char path[PATH_MAX + 32];
	char segment[16];
	// The engine's arguments, the program's, a null pointer, the environment, and another.
	const char *words[MOST_WORDS];
	size_t word_count, first_variable;
	char text[MOST_TEXT];
	size_t text_size, arguments_size;
};

_Static_assert(MOST_TEXT + PATH_MAX + 32 <= MAILBOX_TEXT_SIZE, "a request must fit");

static long copy_words(struct exec_memory *memory, uint64_t list, bool prefixed)
{
	for (uint64_t word = 0; list; list += sizeof(word)) {
		if (guest_read(&word, list, sizeof(word)))
			return -EFAULT;
		if (!word)
			break;
		char *copy = memory->text + memory->text_size;
		if (memory->word_count + 3 > MOST_WORDS || memory->text_size + 2 > MOST_TEXT)
			return -E2BIG;
		*copy = ENGINE_VARIABLE_PREFIX;
		long length =
			guest_read_string(copy + prefixed, word, MOST_TEXT - memory->text_size - 1);
		if (length < 0)
			return length == -EFAULT ? -EFAULT : -E2BIG;
		memory->words[memory->word_count++] = copy;
		memory->text_size += prefixed + length + 1;
	}
	return 0;
}

// `arguments` are those of execveat.
static long copy_request(struct exec_memory *memory, const uint64_t arguments[6])
{
	char given[PATH_MAX];
	long result = guest_read_string(given, arguments[1], sizeof(given));
	if (result < 0)
		return result;
	int directory = (int)arguments[0];
	if (directory == AT_FDCWD || given[0] == '/' ||
	    (!given[0] && !(arguments[4] & AT_EMPTY_PATH)))
		text_format(memory->path, sizeof(memory->path), "%s", proc_self_resolve(given));
	else
		text_format(memory->path, sizeof(memory->path), "/dev/fd/%d%s%s", directory,
			    given[0] ? "/" : "", given);

	memory->word_count = ENGINE_ARGUMENT_COUNT;
	memory->text_size = 0;
	result = copy_words(memory, arguments[2], false);
	if (memory->word_count == ENGINE_ARGUMENT_COUNT) // As the kernel does.
		memory->words[memory->word_count++] = "";
	memory->arguments_size = memory->text_size;
	memory->words[memory->word_count++] = NULL;
	memory->first_variable = memory->word_count;
	result = result ?: copy_words(memory, arguments[3], true);
	memory->words[memory->word_count] = NULL;
	return result;
}

static long announce(const struct thread *thread, const struct exec_memory *memory,
		     bool can_profile)
{
	struct mailbox *mailbox = &session->mailbox;
	size_t path_size = strlen(memory->path) + 1;
	memcpy(mailbox->text, memory->path, path_size);
	memcpy(mailbox->text + path_size, memory->text, memory->text_size);
	mailbox->text_size = path_size + memory->text_size;
	mailbox->exec = (struct exec_request){
		.user = SYSCALL(geteuid),
		.pid = thread->pid,
		.environment_offset = path_size + memory->arguments_size,
		.in_vfork_child = !thread->shares_process,
		.can_profile = can_profile,
	};
	return collector_request(REQUEST_EXEC);
}

static long exec_ours(struct exec_memory *memory, const char *path, const char *name, long segment)
{
	text_format(memory->segment, sizeof(memory->segment), "%ld", segment);
	memory->words[0] = name;
	memory->words[ENGINE_ARGUMENT_SESSION] = memory->segment;
	memory->words[ENGINE_ARGUMENT_PROGRAM] = memory->path;
	const uint64_t arguments[6] = { (uint64_t)path, (uint64_t)memory->words,
					(uint64_t)(memory->words + memory->first_variable) };
	return trampoline_syscall(SYS_execve, arguments);
}

// `answer` is that to REQUEST_EXEC.
static long exec_as_told(struct exec_memory *memory, long answer, const uint64_t arguments[6])
{
	const struct session_settings *settings = &session->settings;
	if (answer >= 0)
		return exec_ours(memory, settings->engine_path, settings->engine_path, answer);
	if (answer != EXEC_WITH_HOOKS)
		return trampoline_syscall(SYS_execveat, arguments);
	for (const char **variable = memory->words + memory->first_variable; *variable; variable++)
		++*variable; // Past the prefix.
	return exec_ours(memory, settings->command_path, HOOKS_STARTER_NAME,
			 settings->trace_segment);
}

// A path through a descriptor that the exec closes would be gone before the engine opens it.
// Returns false if the file has no other.
static bool outlive_descriptor(struct exec_memory *memory)
{
	const char *rest =
		text_after(memory->path, "/dev/fd/") ?: text_after(memory->path, "/proc/self/fd/");
	if (!rest || !(SYSCALL(fcntl, text_number(&rest), F_GETFD) & FD_CLOEXEC))
		return true;
	char link[PATH_MAX + 32], real[PATH_MAX];
	text_format(link, rest - memory->path + 1, "%s", memory->path);
	long length = SYSCALL(readlink, link, real, sizeof(real) - 1);
	real[MAX(length, 0)] = 0;
	text_format(link, sizeof(link), "%s%s", real, rest);
	if (SYSCALL(access, link, F_OK) != 0)
		return false;
	memcpy(memory->path, link, sizeof(link));
	return true;
}

// Sets *obstacle if the exec can succeed, and the user would expect a profile that will not come.
static bool can_profile(struct exec_memory *memory, const char **obstacle)
{
	if (!session->settings.trace_children)
		return false;
	if (!outlive_descriptor(memory)) {
		*obstacle = "its program has no name, and its descriptor is closed by the exec";
		return false;
	}
	bool opened = program_file_open(memory->path, &memory->file);
	program_file_close(&memory->file);
	if (!opened && memory->file.runs_natively)
		*obstacle = memory->file.problem;
	else if (opened &&
		 (SYSCALL(access, session->settings.engine_path, X_OK) || !collector_is_in_reach()))
		*obstacle = "it has changed its root, user or IPC namespace, and cannot reach "
			    "everycall";
	return opened && !*obstacle;
}

static long replace_image(const struct emulation *call, struct exec_memory *memory,
			  const uint64_t arguments[6])
{
	struct thread *thread = call->thread;
	const char *obstacle = NULL;
	bool profiled = can_profile(memory, &obstacle);
	world_lock();
	world_make_room();
	dispatch_complete(call);
	if (thread->shares_process)
		world_stop();
	else
		process_note_unprofiled(thread);
	if (obstacle)
		collector_warn("process %d goes on unprofiled: %s", thread->pid, obstacle);
	long segment = announce(thread, memory, profiled);
	// A vfork child leaves its memory, and so the lock, to the parent.
	if (!thread->shares_process)
		world_unlock();

	signals_before_exec(thread);
	if (segment < 0)
		memory_limits_hand_back(thread->limits, true);
	long result = exec_as_told(memory, segment, arguments);
	signals_after_failed_exec(thread);

	if (!thread->shares_process)
		world_lock();
	session->mailbox.exec_failed = (struct exec_failure){ segment, !thread->shares_process };
	collector_request(REQUEST_EXEC_FAILED);
	world_unlock();
	return result;
}

long exec_syscall(const struct emulation *call, long number, const uint64_t given[6])
{
	struct thread *thread = call->thread;
	uint64_t arguments[6] = { AT_FDCWD, given[0], given[1], given[2] };
	if (number == SYS_execveat)
		memcpy(arguments, given, sizeof(arguments));
	if (!thread->exec_memory)
		thread->exec_memory = pages_map(sizeof(struct exec_memory));
	struct exec_memory *memory = thread->exec_memory;
	long result = copy_request(memory, arguments);
	if (result)
		return result;
	// A search along PATH fails many times, and should not write a profile each time.
	result = SYSCALL(access, memory->path, F_OK);
	if (result == -ENOENT || result == -ENOTDIR)
		return result;
	if ((int)arguments[0] == AT_FDCWD)
		arguments[1] = (uint64_t)memory->path;

	// Signals wait in the kernel while the profile is written.
	if (!signals_try_mask(~ENGINE_SIGNALS))
		return SYSCALL_RESTART;
	result = replace_image(call, memory, arguments);
	if (result == SYSCALL_RESTART)
		thread->pc = call->address; // A signal came first after all, so the instruction
					    // runs twice.
	else
		cpu_finish_syscall(&thread->cpu, call->next_address, result);
	return SYSCALL_COMPLETED;
}
