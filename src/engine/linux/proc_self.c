#include "engine/linux/proc_self.h"

#include "engine/guest_memory.h"
#include "engine/linux/proc_views.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <string.h>

#define MOST_LINKS 40
#define PROC_BLOCK_SIZE 1024
#define NO_ARGUMENT (-1)

// Where the kernel allows this, other processes see the program's command line too.
static bool tell_kernel(const struct process_layout *layout)
{
	struct prctl_mm_map map = {
		.start_code = layout->break_start - 1,
		.end_code = layout->break_start,
		.start_data = layout->break_start,
		.end_data = layout->break_start,
		.start_brk = layout->break_start,
		.brk = layout->break_start,
		.start_stack = layout->stack,
		.arg_start = layout->arguments,
		.arg_end = layout->environment,
		.env_start = layout->environment,
		.env_end = layout->environment_end,
		.auxv = (__u64 *)layout->auxv,
		.auxv_size = layout->auxv_end - layout->auxv,
		.exe_fd = -1,
	};
	return SYSCALL(prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof(map)) == 0;
}

void proc_self_start(int program_fd, const char *path, const struct process_layout *layout)
{
	own_program_keep(program_fd);
	if (!tell_kernel(layout))
		proc_text_use_layout(layout);
	SYSCALL(prctl, PR_SET_NAME, text_base_name(path));
}

// A path, relative to a descriptor.
struct place {
	int at;
	char path[PATH_MAX];
};

// Makes the path that of the directory, with its last slash.
static void drop_base_name(struct place *place)
{
	place->path[text_base_name(place->path) - place->path] = 0;
}

static bool is_profiled_process(const struct place *directory)
{
	char path[PATH_MAX + 8];
	struct stat file = { 0 }, link = { 0 };
	text_format(path, sizeof(path), "%sexe", directory->path);
	return SYSCALL(newfstatat, directory->at, path, &file, 0) == 0 &&
	       own_program_is_engine(&file) &&
	       SYSCALL(newfstatat, directory->at, path, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
	       S_ISLNK(link.st_mode) && link.st_size == 0;
}

// Each mount of /proc has its own number for this process, which its link "self" gives.
static bool lists_own_thread(const struct place *directory, const char *self, const char *threads)
{
	char path[PATH_MAX + 32], number[16] = "";
	text_format(path, sizeof(path), "%s%s", directory->path, self);
	if (SYSCALL(readlinkat, directory->at, path, number, sizeof(number) - 1) <= 0)
		return false;
	struct stat status;
	text_format(path, sizeof(path), "%s%s%s", directory->path, threads, number);
	return SYSCALL(newfstatat, directory->at, path, &status, 0) == 0;
}

// Of the process, or of one of its threads.
static bool is_own_directory(const struct place *directory)
{
	return lists_own_thread(directory, "../self", "task/") ||
	       lists_own_thread(directory, "../../../self", "../");
}

// If the place is the link "exe" of a profiled process, moves it to the link's directory.
static bool leave_program_link(struct place *place)
{
	if (strcmp(text_base_name(place->path), "exe") != 0)
		return false;
	drop_base_name(place);
	if (is_profiled_process(place))
		return true;
	memcpy(place->path + strlen(place->path), "exe", sizeof("exe"));
	return false;
}

static bool follow_link(struct place *place)
{
	char target[PATH_MAX];
	long length = SYSCALL(readlinkat, place->at, place->path, target, sizeof(target) - 1);
	if (length <= 0)
		return false;
	target[length] = 0;
	size_t kept = target[0] == '/' ? 0 : text_base_name(place->path) - place->path;
	text_format(place->path + kept, sizeof(place->path) - kept, "%s", target);
	return true;
}

bool proc_self_find_program(int at, const char *path, struct file_path *out)
{
	struct place place;
	place.at = at;
	text_format(place.path, sizeof(place.path), "%s", path);
	for (int links = 0; !leave_program_link(&place); links++)
		if (links == MOST_LINKS || !follow_link(&place))
			return false;
	return own_program_reach(at, place.path, is_own_directory(&place), out);
}

// Returns false if /proc does not say where the descriptor leads.
static bool place_of_descriptor(int fd, struct place *out)
{
	out->at = AT_FDCWD;
	return descriptor_name(fd, out->path);
}

// `arguments` are those of readlink.
static bool read_program_link(int at, const uint64_t arguments[3], long *result)
{
	struct place place;
	place.at = at;
	long length = guest_read_string(place.path, arguments[0], sizeof(place.path));
	if (length < 0 || (int)arguments[2] <= 0 || (!length && !place_of_descriptor(at, &place)) ||
	    !leave_program_link(&place))
		return false;
	char name[PATH_MAX];
	length = own_program_name(place.at, place.path, is_own_directory(&place), name);
	if (length < 0)
		return false;
	length = MIN(length, (int)arguments[2]);
	*result = guest_write(arguments[1], name, length) ?: length;
	return true;
}

// A call that follows a link at the end of a path. The numbers are the indexes of arguments.
static const struct path_call {
	int number;
	int at, path;
	int status; // Where it puts a struct stat or statx.
} path_calls[] = {
	{ SYS_open, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_openat, 0, 1, NO_ARGUMENT },
	{ SYS_openat2, 0, 1, NO_ARGUMENT },
	{ SYS_stat, NO_ARGUMENT, 0, 1 },
	{ SYS_newfstatat, 0, 1, 2 },
	{ SYS_statx, 0, 1, 4 },
	// The rest do not show what they have reached, so their paths are followed first.
	{ SYS_statfs, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_getxattr, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_listxattr, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_chmod, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_fchmodat, 0, 1, NO_ARGUMENT },
	{ SYS_chown, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_mount, NO_ARGUMENT, 0, NO_ARGUMENT },
	{ SYS_linkat, 0, 1, NO_ARGUMENT },
};

static const struct path_call *path_call_of(long number)
{
	for (const struct path_call *call = path_calls; call < path_calls + COUNT_OF(path_calls);
	     call++)
		if (call->number == number)
			return call;
	return NULL;
}

static bool opens(long number)
{
	return number == SYS_open || number == SYS_openat || number == SYS_openat2;
}

// Makes the call for the program's file, if its path leads to a link "exe". `opened` is closed
// first, unless it is negative.
static bool call_for_program(const struct path_call *call, const uint64_t given[6], long opened,
			     long *result)
{
	char path[PATH_MAX];
	struct file_path program;
	if (guest_read_string(path, given[call->path], sizeof(path)) <= 0 ||
	    !proc_self_find_program(call->at == NO_ARGUMENT ? AT_FDCWD : (int)given[call->at], path,
				    &program))
		return false;
	if (opened >= 0)
		SYSCALL(close, opened);
	uint64_t arguments[6];
	memcpy(arguments, given, sizeof(arguments));
	arguments[call->path] = (uint64_t)program.text;
	*result = syscall_with(call->number, arguments);
	file_path_release(&program);
	return true;
}

bool proc_self_syscall(long number, const uint64_t arguments[6], long *result)
{
	if (number == SYS_readlink)
		return read_program_link(AT_FDCWD, arguments, result);
	if (number == SYS_readlinkat)
		return read_program_link((int)arguments[0], arguments + 1, result);
	const struct path_call *call = path_call_of(number);
	if (!call)
		return proc_views_syscall(number, arguments, result);
	if (opens(number) || call->status != NO_ARGUMENT ||
	    (number == SYS_linkat && !(arguments[4] & AT_SYMLINK_FOLLOW)))
		return false;
	return call_for_program(call, arguments, -1, result);
}

static bool read_status(const struct path_call *call, const uint64_t arguments[6], struct stat *out)
{
	if (call->number != SYS_statx)
		return !guest_read(out, arguments[call->status], sizeof(*out));
	struct statx extended;
	if (guest_read(&extended, arguments[call->status], sizeof(extended)))
		return false;
	out->st_ino = extended.stx_ino;
	// The minor number is split around the major one.
	uint64_t minor = extended.stx_dev_minor;
	out->st_dev = (minor & 0xff) | extended.stx_dev_major << 8 | minor >> 8 << 20;
	return true;
}

static void note_opened(int fd, const struct stat *status)
{
	struct place place;
	if (!S_ISREG(status->st_mode) || status->st_size || status->st_blksize != PROC_BLOCK_SIZE ||
	    !place_of_descriptor(fd, &place))
		return;
	const struct proc_entry *entry = proc_text_entry(text_base_name(place.path));
	drop_base_name(&place);
	if (entry && is_own_directory(&place))
		proc_views_add(fd, status, entry);
}

long proc_self_after_syscall(long number, const uint64_t arguments[6], long result)
{
	if (result < 0)
		return result;
	const struct path_call *call = path_call_of(number);
	struct stat status = { 0 };
	if (opens(number) && SYSCALL(fstat, result, &status) == 0)
		note_opened((int)result, &status);
	else if (call && call->status != NO_ARGUMENT)
		read_status(call, arguments, &status);
	else
		proc_views_after_syscall(number, arguments, result);
	if (call && own_program_is_engine(&status))
		call_for_program(call, arguments, opens(number) ? result : -1, &result);
	return result;
}
