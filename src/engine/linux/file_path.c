#include "engine/linux/file_path.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

bool file_path_leads_to(const struct file_path *path, const struct stat *file)
{
	struct stat status = { 0 };
	return SYSCALL(stat, path->text, &status) == 0 && is_same_file(&status, file);
}

bool descriptor_name(int fd, char name[PATH_MAX])
{
	char link[48];
	text_format(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	long length = SYSCALL(readlink, link, name, PATH_MAX - 1);
	name[MAX(length, 0)] = 0;
	return length > 0;
}

bool file_path_name(int fd, struct file_path *out)
{
	struct stat status = { 0 };
	return descriptor_name(fd, out->text) && SYSCALL(fstat, fd, &status) == 0 &&
	       file_path_leads_to(out, &status);
}

void file_path_release(struct file_path *path)
{
	if (path->fd >= 0)
		SYSCALL(close, path->fd);
	path->fd = -1;
}
