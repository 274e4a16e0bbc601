#include "engine/linux/own_program.h"

#include "engine/layout.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

static struct stat engine, program;
static char first_name[PATH_MAX]; // For where /proc does not show the page.

void own_program_keep(int fd)
{
	SYSCALL(stat, "/proc/self/exe", &engine);
	SYSCALL(fstat, fd, &program);
	SYSCALL(mmap, PROGRAM_FILE_PAGE, PAGE_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED_NOREPLACE, fd,
		0);
	descriptor_name(fd, first_name);
}

bool own_program_is_engine(const struct stat *status)
{
	return engine.st_ino && is_same_file(status, &engine);
}

// Sets `link` to the link for the kept page. A thread's directory has none; its process's has.
static long read_page_link(int at, const char *directory, struct file_path *link,
			   char name[PATH_MAX])
{
	long length = -ENOENT;
	for (int is_thread = 0; is_thread < 2 && length < 0; is_thread++) {
		text_format(link->text, sizeof(link->text), "%s%smap_files/%lx-%lx", directory,
			    is_thread ? "../../" : "", PROGRAM_FILE_PAGE,
			    PROGRAM_FILE_PAGE + PAGE_SIZE);
		length = SYSCALL(readlinkat, at, link->text, name, PATH_MAX - 1);
	}
	name[MAX(length, 0)] = 0;
	return length;
}

long own_program_name(int at, const char *directory, bool is_own, char name[PATH_MAX])
{
	struct file_path link;
	long length = read_page_link(at, directory, &link, name);
	if (length >= 0 || !is_own)
		return length;
	return (long)text_format(name, PATH_MAX, "%s", first_name);
}

// Only a privileged process may open a mapped file that has no name. Any other gets a copy.
static long copy_program(void)
{
	long contents = SYSCALL(mremap, PROGRAM_FILE_PAGE, 0, program.st_size, MREMAP_MAYMOVE);
	if (syscall_failed(contents))
		return contents;
	long fd = SYSCALL(memfd_create, text_base_name(first_name), MFD_CLOEXEC);
	for (long done = 0, step; fd >= 0 && done < program.st_size; done += step) {
		if ((step = SYSCALL(write, fd, contents + done, program.st_size - done)) > 0)
			continue;
		SYSCALL(close, fd);
		fd = -EIO;
	}
	SYSCALL(munmap, contents, program.st_size);
	return fd;
}

bool own_program_reach(int at, const char *directory, bool is_own, struct file_path *out)
{
	struct file_path link;
	out->fd = -1;
	if (own_program_name(at, directory, is_own, out->text) < 0)
		return false;
	if (is_own ? file_path_leads_to(out, &program) : !text_find(out->text, " (deleted)"))
		return true;
	long fd = -ENOENT;
	if (read_page_link(at, directory, &link, out->text) > 0)
		fd = SYSCALL(openat, at, link.text, O_PATH | O_CLOEXEC);
	if (fd < 0 && is_own)
		fd = copy_program();
	if (fd < 0)
		return false;
	// The lowest free number is for the program's own call, and a file that is open for writing
	// cannot be run.
	text_format(out->text, sizeof(out->text), "/proc/thread-self/fd/%ld", fd);
	out->fd = (int)SYSCALL(open, out->text, O_PATH | O_CLOEXEC);
	SYSCALL(close, fd);
	text_format(out->text, sizeof(out->text), "/proc/thread-self/fd/%d", out->fd);
	return out->fd >= 0;
}
