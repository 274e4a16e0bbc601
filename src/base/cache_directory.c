#include "base/cache_directory.h"

#include "base/array.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

// Each file counts as at least so large, which bounds their number.
#define LEAST_CHARGE (256ul << 10)

static bool is_own(const char *path, mode_t forbidden)
{
	struct stat status;
	return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & forbidden);
}

// A file that another machine removes would vanish from under the processes that have mapped it.
static bool is_remote(const char *path)
{
	struct statfs status;
	return statfs(path, &status) != 0 || status.f_type == NFS_SUPER_MAGIC ||
	       status.f_type == CIFS_SUPER_MAGIC || status.f_type == SMB2_SUPER_MAGIC ||
	       status.f_type == CEPH_SUPER_MAGIC;
}

static const char *absolute(const char *path)
{
	return path && *path == '/' ? path : NULL;
}

static const char *home_directory(void)
{
	const char *home = absolute(getenv("HOME"));
	const struct passwd *user = home ? NULL : getpwuid(geteuid());
	return user ? absolute(user->pw_dir) : home;
}

// Under sudo, the variables may still name another user's home.
static void make_in_own(const char *path)
{
	CLEANUP(free_memory) char *parent = copy_bytes(path, text_base_name(path) - path);
	if (is_own(parent, 0))
		mkdir(path, 0700);
}

char *cache_directory_find(void)
{
	const char *chosen = absolute(getenv("XDG_CACHE_HOME"));
	const char *home = chosen ? NULL : home_directory();
	if (!chosen && !home)
		return NULL;
	CLEANUP(free_memory)
	char *base = format_text("%s%s", chosen ?: home, chosen ? "" : "/.cache");
	CLEANUP(free_memory) char *path = format_text("%s/everycall", base);
	make_in_own(base);
	make_in_own(path);
	return is_own(path, S_IWGRP | S_IWOTH) && !is_remote(path) ? take(path) : NULL;
}

bool cache_directory_has_room(const char *path)
{
	struct statfs status;
	return statfs(path, &status) == 0 &&
	       status.f_bavail * status.f_bsize >= CACHE_DIRECTORY_LIMIT;
}

struct file {
	char *name;
	time_t modified;
	uint64_t charge;
};

static int newest_first(const void *left, const void *right)
{
	const struct file *a = left, *b = right;
	return ORDER(b->modified, a->modified);
}

void cache_directory_trim(const char *path)
{
	DIR *directory = opendir(path);
	if (!directory)
		return;
	ARRAY_OF(struct file) files = { 0 };
	struct stat status;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (text_matches_any(CACHE_KINDS, entry->d_name) &&
		    fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
			ARRAY_ADD(files, { format_text("%s", entry->d_name), status.st_mtime,
					   MAX((uint64_t)status.st_size, LEAST_CHARGE) });
	ARRAY_SORT(files, newest_first);
	uint64_t total = 0;
	ARRAY_FOR_EACH(file, files) {
		total += file->charge;
		if (total > CACHE_DIRECTORY_LIMIT)
			unlinkat(dirfd(directory), file->name, 0);
		free(file->name);
	}
	free(files.items);
	closedir(directory);
}
