#include "engine/linux/exec.h"

#include "engine/cache/saved_code.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/handover.h"
#include "engine/linux/new_interfaces.h"
#include "engine/linux/obstacles.h"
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

// The kernel allows at most 6 MiB of arguments and environment.
#define MOST_TEXT (8ul << 20)
#define MOST_WORDS (1ul << 20)

#define FINDING_FLAGS (AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)

struct exec_memory {
	struct program_file file;
	char given[PATH_MAX];	      // The path in the call.
	char name[PATH_MAX + 32];     // As the kernel would tell it to the new program.
	struct file_path path;	      // One that leads to the file until the exec.
	struct file_path own_program; // If the call is for /proc/self/exe.
	bool loses_directory;	      // The name has a descriptor in it that the exec closes.
	char handover[HANDOVER_SIZE];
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

static long copy_request(struct exec_memory *memory, const uint64_t arguments[6])
{
	memory->word_count = ENGINE_ARGUMENT_COUNT;
	memory->text_size = 0;
	long result = copy_words(memory, arguments[2], false);
	if (memory->word_count == ENGINE_ARGUMENT_COUNT) // As the kernel does.
		memory->words[memory->word_count++] = "";
	memory->arguments_size = memory->text_size;
	memory->words[memory->word_count++] = NULL;
	memory->first_variable = memory->word_count;
	result = result ?: copy_words(memory, arguments[3], true);
	memory->words[memory->word_count] = NULL;
	return result;
}

// A name that goes through a descriptor or through /proc may mean another file after the exec, or
// none, so the new engine gets the open file.
static void pin_file(struct exec_memory *memory, const char *path)
{
	struct file_path *pinned = &memory->path;
	pinned->fd = (int)SYSCALL(open, path, O_PATH | O_CLOEXEC);
	if (pinned->fd < 0)
		text_format(pinned->text, sizeof(pinned->text), "%s", path);
	else if (!file_path_name(pinned->fd, pinned))
		text_format(pinned->text, sizeof(pinned->text), "/proc/self/fd/%d", pinned->fd);
}

static void name_file(struct exec_memory *memory, int directory)
{
	const char *given = memory->given, *slash = given[0] ? "/" : "";
	char path[sizeof(memory->name)];
	bool is_plain = directory == AT_FDCWD || given[0] == '/';
	memory->loses_directory = !is_plain && SYSCALL(fcntl, directory, F_GETFD) & FD_CLOEXEC;
	if (is_plain) {
		text_format(memory->name, sizeof(memory->name), "%s", given);
		text_format(path, sizeof(path), "%s", given);
	} else {
		text_format(memory->name, sizeof(memory->name), "/dev/fd/%d%s%s", directory, slash,
			    given);
		text_format(path, sizeof(path), "/proc/thread-self/fd/%d%s%s", directory, slash,
			    given);
	}
	if (memory->own_program.text[0])
		pin_file(memory, memory->own_program.text);
	else if (!is_plain || text_find(given, "fd/"))
		pin_file(memory, path);
	else
		text_format(memory->path.text, sizeof(memory->path.text), "%s", path);
}

// `arguments` are those of execveat, and are changed if they lead to /proc/self/exe. A search along
// PATH fails many times, and should not write a profile each time, so this finds the plain errors.
static long find_file(struct exec_memory *memory, uint64_t arguments[6])
{
	int directory = (int)arguments[0];
	struct stat status = { 0 };
	memory->path.fd = memory->own_program.fd = -1;
	long result = guest_read_string(memory->given, arguments[1], sizeof(memory->given));
	if (result >= 0)
		result = SYSCALL(newfstatat, directory, memory->given, &status,
				 arguments[4] & FINDING_FLAGS);
	if (result < 0)
		return result;
	if (!S_ISREG(status.st_mode))
		return S_ISLNK(status.st_mode) ? -ELOOP : -EACCES;
	if (own_program_is_engine(&status) &&
	    proc_self_find_program(directory, memory->given, &memory->own_program))
		arguments[1] = (uint64_t)memory->own_program.text;
	else
		memory->own_program.text[0] = 0;
	name_file(memory, directory);
	return 0;
}

static long announce(const struct thread *thread, const struct exec_memory *memory,
		     bool can_profile)
{
	struct mailbox *mailbox = &session->mailbox;
	size_t path_size = strlen(memory->path.text) + 1;
	memcpy(mailbox->text, memory->path.text, path_size);
	memcpy(mailbox->text + path_size, memory->text, memory->text_size);
	mailbox->text_size = path_size + memory->text_size;
	mailbox->exec = (struct exec_request){
		.user = SYSCALL(geteuid),
		.pid = thread->pid,
		.environment_offset = path_size + memory->arguments_size,
		.in_vfork_child = thread->process,
		.can_profile = can_profile,
	};
	return collector_request(REQUEST_EXEC);
}

static long exec_natively(const uint64_t arguments[6])
{
	// A seccomp filter may allow only the call that the program has made.
	if ((int)arguments[0] == AT_FDCWD && !(int)arguments[4])
		return trampoline_syscall(
			SYS_execve, (uint64_t[6]){ arguments[1], arguments[2], arguments[3] });
	return trampoline_syscall(SYS_execveat, arguments);
}

static long exec_ours(struct exec_memory *memory, const char *path, const char *name,
		      const char *program)
{
	memory->words[0] = name;
	memory->words[ENGINE_ARGUMENT_SESSION] = memory->handover;
	memory->words[ENGINE_ARGUMENT_PROGRAM] = program;
	const uint64_t arguments[6] = { (uint64_t)path, (uint64_t)memory->words,
					(uint64_t)(memory->words + memory->first_variable) };
	return trampoline_syscall(SYS_execve, arguments);
}

static long exec_engine(const struct thread *thread, struct exec_memory *memory, int segment)
{
	const char *engine = session->settings.engine_path;
	handover_write(&(struct handover){ segment, true, memory->path.fd, *thread->limits },
		       memory->handover);
	if (memory->path.fd >= 0)
		SYSCALL(fcntl, memory->path.fd, F_SETFD, 0);
	long result = exec_ours(memory, engine, engine, memory->name);
	if (memory->path.fd >= 0)
		SYSCALL(fcntl, memory->path.fd, F_SETFD, FD_CLOEXEC);
	return result;
}

static long exec_with_hooks(struct exec_memory *memory)
{
	for (const char **variable = memory->words + memory->first_variable; *variable; variable++)
		++*variable; // Past the prefix.
	text_format(memory->handover, sizeof(memory->handover), "%d",
		    session->settings.trace_segment);
	return exec_ours(memory, session->settings.command_path, HOOKS_STARTER_NAME,
			 memory->path.text);
}

// What the engine expects of an exec.
struct prospect {
	bool will_run, can_profile;
	const char *obstacle; // Set if the user would expect a profile that will not come.
};

static struct prospect examine(const struct thread *thread, struct exec_memory *memory, int flags)
{
	bool follows = session->settings.trace_children && !collector_is_absent();
	if (!follows && !memory_limits_are_set(thread->limits))
		return (struct prospect){ 0 };
	struct program_file *file = &memory->file;
	bool opened = program_file_open(memory->path.text, file);
	program_file_close(file);
	// The kernel refuses a script that its interpreter could not open.
	if (file->script_count && memory->loses_directory)
		return (struct prospect){ 0 };
	struct prospect prospect = { .will_run = opened || file->runs_natively };
	if (!follows || !prospect.will_run)
		return prospect;
	if (!opened)
		prospect.obstacle = file->problem;
	else if (flags & ~FINDING_FLAGS)
		prospect.obstacle = "its execveat has flags that everycall does not know";
	else
		prospect.obstacle = obstacle_to_following(thread);
	prospect.can_profile = !prospect.obstacle;
	return prospect;
}

// `answer` is that to REQUEST_EXEC.
static long exec_as_told(const struct thread *thread, struct exec_memory *memory, long answer,
			 bool will_run, const uint64_t arguments[6])
{
	if (answer >= 0)
		return exec_engine(thread, memory, (int)answer);
	memory_limits_hand_back(thread->limits, will_run);
	long result =
		answer == EXEC_WITH_HOOKS ? exec_with_hooks(memory) : exec_natively(arguments);
	memory_limits_take_over();
	return result;
}

// With the lock held. Returns only if the exec fails, and sets *answer to that to REQUEST_EXEC.
static long replace_image(struct thread *thread, struct prospect prospect,
			  const uint64_t arguments[6], long *answer)
{
	uint64_t tid_address = 0;
	bool was_absent = collector_is_absent();
	if (!thread->process) {
		world_stop();
		SYSCALL(prctl, PR_GET_TID_ADDRESS, &tid_address);
		process_release_sharers(thread);
		saved_code_offer();
	} else if (!thread->is_profiled) {
		process_note_unprofiled(thread);
	}
	if (prospect.obstacle)
		collector_warn("process %d goes on unprofiled: %s", thread->pid, prospect.obstacle);
	*answer = announce(thread, thread->exec_memory, prospect.can_profile);
	// A child that shares memory leaves it, and so the lock, to the parent.
	if (thread->process)
		world_unlock();
	else
		collector_set_absent(true);

	signals_before_exec(thread);
	long result =
		exec_as_told(thread, thread->exec_memory, *answer, prospect.will_run, arguments);
	signals_after_failed_exec(thread);

	if (thread->process) {
		world_lock();
	} else {
		collector_set_absent(was_absent);
		if (tid_address)
			SYSCALL(set_tid_address, tid_address);
	}
	session->mailbox.exec_failed = (struct exec_failure){ *answer, thread->process };
	collector_request(REQUEST_EXEC_FAILED);
	return result;
}

// Since Linux 6.14 the kernel can say whether it would run the file: not while it is being written,
// for example. Before that it knows no such flag.
static long ask_kernel(const uint64_t arguments[6])
{
	long result = SYSCALL(execveat, arguments[0], arguments[1], arguments[2], arguments[3],
			      arguments[4] | AT_EXECVE_CHECK);
	return result == -ETXTBSY || result == -EACCES || result == -E2BIG ? result : 0;
}

static long exec_file(const struct emulation *call, const uint64_t arguments[6])
{
	struct thread *thread = call->thread;
	if (arguments[4] & AT_EXECVE_CHECK)
		return syscall_with(SYS_execveat, arguments);
	long answer, result = copy_request(thread->exec_memory, arguments);
	if (result)
		return result;
	struct prospect prospect = examine(thread, thread->exec_memory, (int)arguments[4]);
	if (prospect.will_run && !thread->filter && (result = ask_kernel(arguments)))
		return result;

	// Signals wait in the kernel while the profile is written.
	if (!signals_try_mask(~ENGINE_SIGNALS))
		return SYSCALL_RESTART;
	world_lock();
	world_make_room();
	dispatch_complete(call);
	result = replace_image(thread, prospect, arguments, &answer);
	if (answer >= 0 && result != SYSCALL_RESTART) {
		prospect.can_profile = false;
		prospect.obstacle = result == -E2BIG
					    ? "its arguments leave no room for the translator's"
					    : "the kernel refuses to start the translator";
		result = replace_image(thread, prospect, arguments, &answer);
	}
	world_unlock();
	// If a signal came first after all, the instruction runs twice.
	if (result == SYSCALL_RESTART)
		thread->pc = call->address;
	else
		cpu_finish_syscall(&thread->cpu, call->next_address, result);
	return SYSCALL_COMPLETED;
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
	long result = find_file(memory, arguments) ?: exec_file(call, arguments);
	file_path_release(&memory->path);
	file_path_release(&memory->own_program);
	return result;
}
