#include "engine/linux/proc_self.h"

#include "engine/cache/code_watch.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/prctl.h>
#include <string.h>
#include <sys/mman.h>

// Longer than any path that is of interest here.
#define SHORT_PATH 48

static char program_path[PATH_MAX];
static struct process_layout layout;
static bool kernel_knows_layout;

// Where the kernel allows this, other processes see the program's command line too.
static bool tell_kernel(void)
{
	struct prctl_mm_map map = {
		.start_code = layout.break_start - 1,
		.end_code = layout.break_start,
		.start_data = layout.break_start,
		.end_data = layout.break_start,
		.start_brk = layout.break_start,
		.brk = layout.break_start,
		.start_stack = layout.stack,
		.arg_start = layout.arguments,
		.arg_end = layout.environment,
		.env_start = layout.environment,
		.env_end = layout.environment_end,
		.auxv = (__u64 *)layout.auxv,
		.auxv_size = layout.auxv_end - layout.auxv,
		.exe_fd = -1,
	};
	return SYSCALL(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map)) == 0;
}

void proc_self_start(int program_fd, const char *path, const struct process_layout *given)
{
	char link[SHORT_PATH];
	text_format(link, sizeof(link), "/proc/self/fd/%d", program_fd);
	SYSCALL(readlink, link, program_path, sizeof(program_path) - 1);
	layout = *given;
	kernel_knows_layout = tell_kernel();

	const char *name = path + strlen(path);
	while (name > path && name[-1] != '/')
		name--;
	SYSCALL(prctl, PR_SET_NAME, name);
}

// Returns the rest of a path into this process's own directory, or NULL.
static const char *own_entry(const char *path)
{
	const char *rest = text_after(path, "/proc/");
	if (!rest)
		return NULL;
	const char *entry = text_after(rest, "self/") ?: text_after(rest, "thread-self/");
	if (entry)
		return entry;
	return text_number(&rest) == SYSCALL(getpid) ? text_after(rest, "/") : NULL;
}

const char *proc_self_resolve(const char *path)
{
	const char *entry = own_entry(path);
	return entry && strcmp(entry, "exe") == 0 && program_path[0] ? program_path : path;
}

static long read_program_link(uint64_t buffer, int size)
{
	if (size <= 0)
		return -EINVAL;
	long length = MIN((long)strlen(program_path), size);
	return guest_write(buffer, program_path, length) ?: length;
}

static long open_copy(uint64_t start, uint64_t end, uint64_t flags)
{
	long fd = SYSCALL(memfd_create, "proc", flags & O_CLOEXEC ? MFD_CLOEXEC : 0);
	if (fd >= 0)
		SYSCALL(pwrite64, fd, start, end - start, 0);
	return fd;
}

static bool open_entry(const char *entry, uint64_t flags, long *result)
{
	if (strcmp(entry, "cmdline") == 0)
		*result = open_copy(layout.arguments, layout.environment, flags);
	else if (strcmp(entry, "environ") == 0)
		*result = open_copy(layout.environment, layout.environment_end, flags);
	else if (strcmp(entry, "auxv") == 0)
		*result = open_copy(layout.auxv, layout.auxv_end, flags);
	else
		return false;
	return true;
}

enum path_use {
	READS_LINK,
	OPENS,
	FOLLOWS
};

static const struct path_call {
	int number;
	enum path_use use;
	int path, flags; // Argument indexes; the flags are 0 if there are none.
	int no_follow;
} path_calls[] = {
	{ SYS_readlink, READS_LINK, 0, 0, 0 },
	{ SYS_readlinkat, READS_LINK, 1, 0, 0 },
	{ SYS_open, OPENS, 0, 1, O_NOFOLLOW },
	{ SYS_openat, OPENS, 1, 2, O_NOFOLLOW },
	{ SYS_openat2, FOLLOWS, 1, 0, 0 },
	{ SYS_stat, FOLLOWS, 0, 0, 0 },
	{ SYS_newfstatat, FOLLOWS, 1, 3, AT_SYMLINK_NOFOLLOW },
	{ SYS_statx, FOLLOWS, 1, 2, AT_SYMLINK_NOFOLLOW },
};

bool proc_self_syscall(long number, uint64_t arguments[6], long *result)
{
	const struct path_call *call = path_calls;
	while (call->number != number)
		if (++call == path_calls + COUNT_OF(path_calls))
			return false;
	char path[SHORT_PATH];
	if (guest_read_string(path, arguments[call->path], sizeof(path)) < 0)
		return false;

	if (proc_self_resolve(path) == path) {
		const char *entry = own_entry(path);
		return entry && call->use == OPENS && !kernel_knows_layout &&
		       open_entry(entry, arguments[call->flags], result);
	}
	if (call->use == READS_LINK) {
		*result = read_program_link(arguments[call->path + 1],
					    (int)arguments[call->path + 2]);
		return true;
	}
	if (!(arguments[call->flags] & call->no_follow))
		arguments[call->path] = (uint64_t)program_path;
	return false;
}
