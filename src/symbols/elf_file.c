#include "symbols/elf_file.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// A program may map more files than a process may have open, and the profile needs descriptors too.
// The kernel gives out the lowest free number, so a high one means that many are in use.
static bool is_scarce(int fd)
{
	struct rlimit limit;
	return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)fd >= limit.rlim_cur / 4;
}

struct elf_file elf_file_open(int fd, const char *path)
{
	struct elf_file file = { .fd = fd };
	elf_version(EV_CURRENT);
	if (fd < 0 || fstat(fd, &file.status) != 0)
		return file;
	file.elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	file.path = format_text("%s", path);
	if (is_scarce(fd) && elf_cntl(file.elf, ELF_C_FDREAD) == 0) {
		close(fd);
		file.fd = -1;
	}
	return file;
}

struct elf_file elf_file_of_memory(void *bytes, size_t size)
{
	struct elf_file file = NO_ELF_FILE;
	elf_version(EV_CURRENT);
	ARRAY_ADD(file.buffers, bytes);
	file.elf = elf_memory(bytes, size);
	return file;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_fd(&file->fd);
	ARRAY_FOR_EACH(buffer, file->buffers)
		free(*buffer);
	free(file->buffers.items);
	free(file->path);
	*file = NO_ELF_FILE;
}

static void supply_lost_page(int number, siginfo_t *info, void *context)
{
	(void)context;
	size_t size = getpagesize();
	void *page = (void *)((uintptr_t)info->si_addr / size * size);
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

void elf_file_survive_truncation(void)
{
	struct sigaction action = { .sa_sigaction = supply_lost_page, .sa_flags = SA_SIGINFO };
	sigaction(SIGBUS, &action, NULL);
}

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool status_is_same(const struct stat *a, const struct stat *b)
{
	return is_same_inode(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

bool elf_file_is_overwritten(const struct elf_file *file)
{
	struct stat now;
	if (!file->path || (file->fd >= 0 ? fstat(file->fd, &now) : stat(file->path, &now)) != 0)
		return false;
	return is_same_inode(&file->status, &now) && !status_is_same(&file->status, &now);
}
