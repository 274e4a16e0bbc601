#include "count/directory.h"

#include "base/names.h"
#include "base/text.h"
#include "count/file_name.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define EXTENSION ".out"

// This leaves room for the numbers and suffixes in a name of 255 bytes.
#define LONGEST_PROGRAM_NAME 200

bool directory_is_named(const char *pattern)
{
	return text_ends_with(pattern, "/");
}

struct error *directory_make(const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		CLEANUP(free_memory) char *parent = copy_bytes(path, slash - path);
		if (mkdir(parent, 0777) != 0 && errno != EEXIST)
			return error_from_errno("cannot make the directory %s", parent);
	}
	return eaccess(path, W_OK | X_OK) == 0 ? NULL
					       : error_from_errno("cannot write in %s", path);
}

// The names up to EXTENSION, of which a run may have left only NAME.out.1 or NAME.out-01.
static struct names list_runs(DIR *directory)
{
	struct names runs = { 0 };
	rewinddir(directory);
	for (struct dirent *entry; (entry = readdir(directory));)
		for (const char *end = entry->d_name; (end = strstr(end, EXTENSION)); end++)
			names_add_bytes(&runs, entry->d_name, end - entry->d_name);
	return runs;
}

// A run has no file until it writes one, so meanwhile it locks one byte of the directory, which
// stands for its name. A directory takes only shared locks, so each run looks for others' too.
static bool lock_name(DIR *directory, const char *name)
{
	struct flock lock = { .l_type = F_RDLCK, .l_len = 1 };
	lock.l_start = (off_t)crc32(0, (const unsigned char *)name, strlen(name));
	struct flock rival = lock;
	rival.l_type = F_WRLCK;
	fcntl(dirfd(directory), F_OFD_SETLK, &lock);
	if (fcntl(dirfd(directory), F_OFD_GETLK, &rival) != 0 || rival.l_type == F_UNLCK)
		return true;
	lock.l_type = F_UNLCK;
	fcntl(dirfd(directory), F_OFD_SETLK, &lock);
	return false;
}

static char *take_free_name(DIR *directory, const char *program)
{
	CLEANUP(names_free) struct names runs = list_runs(directory);
	for (unsigned number = 1;; number++) {
		CLEANUP(free_memory)
		char *name = format_text(number > 1 ? "%s-%u" : "%s", program, number);
		if (names_contain(&runs, name) || !lock_name(directory, name))
			continue;
		// A run may have written its files and ended since the listing.
		names_free(&runs);
		runs = list_runs(directory);
		if (!names_contain(&runs, name))
			return take(name);
	}
}

char *directory_take_name(const char *pattern, const struct process *first)
{
	static DIR *directory; // It stays open for its lock.
	CLEANUP(free_memory) char *path = file_name_expand(pattern, first);
	const char *whole = text_base_name(process_program(first));
	whole += strspn(whole, "."); // Readers pass over hidden files.
	CLEANUP(free_memory)
	char *program = copy_bytes(whole, text_fitting_length(whole, LONGEST_PROGRAM_NAME));
	directory = opendir(path);
	CLEANUP(free_memory)
	char *name = directory ? take_free_name(directory, program) : take(program);
	CLEANUP(free_memory) char *file = format_text("%s%s" EXTENSION, path, name);
	return file_name_as_pattern(file);
}
