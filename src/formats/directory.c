#include "formats/directory.h"

#include "base/input.h"
#include "base/log.h"
#include "base/text.h"
#include "formats/detect.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#define PROFILE_NAMES "*.out,*.out.*,*.out-*,*.out+*,*.trace,*.trace.*,*.folded,*.folded.*"

struct entry {
	char *name;
	struct timespec time;
};

typedef ARRAY_OF(struct entry) entry_list;

void path_list_free(path_list *paths)
{
	ARRAY_FOR_EACH(path, *paths)
		free(*path);
	free(paths->items);
}

static void free_entries(entry_list *entries)
{
	ARRAY_FOR_EACH(entry, *entries)
		free(entry->name);
	free(entries->items);
}

bool directory_exists(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

// Lists the regular files that are not hidden.
static struct error *list_files(const char *path, entry_list *entries)
{
	DIR *directory = opendir(path);
	if (!directory)
		return error_from_errno("cannot list the directory %s", path);
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct stat status;
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, "-") != 0 &&
		    fstatat(dirfd(directory), entry->d_name, &status, 0) == 0 &&
		    S_ISREG(status.st_mode))
			ARRAY_ADD(*entries, { format_text("%s", entry->d_name), status.st_mtim });
	}
	closedir(directory);
	return NULL;
}

enum content {
	CONTENT_OTHER,
	CONTENT_PROGRAM,
	CONTENT_DOUBTFUL, // It is empty, cannot be read, or only may be a profile.
	CONTENT_PROFILE,
};

static enum content content_of(const char *path)
{
	CLEANUP(input_close) struct input *input = NULL;
	const char *bytes;
	size_t size;
	struct error *error = input_open(path, &input) ?: input_peek(input, &bytes, &size);
	error_free(error);
	if (error)
		return CONTENT_DOUBTFUL;
	if (detect_is_sure(bytes, size))
		return CONTENT_PROFILE;
	if (text_after(bytes, "\177ELF"))
		return CONTENT_PROGRAM;
	return detect_format(bytes, size) == FORMAT_UNKNOWN ? CONTENT_OTHER : CONTENT_DOUBTFUL;
}

// A file that is named like a profile is not passed over in silence: it may be a damaged one.
static bool is_wanted(const char *path)
{
	enum content content = content_of(path);
	bool has_name = text_matches_any(PROFILE_NAMES, text_base_name(path));
	if (content == CONTENT_OTHER && has_name)
		log_warning("%s is no profile or trace, and is left out", path);
	return content == CONTENT_PROFILE || (content == CONTENT_DOUBTFUL && has_name);
}

static int by_name(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	return strverscmp(a->name, b->name);
}

static struct error *add_directory(const char *directory, path_list *out)
{
	CLEANUP(free_entries) entry_list entries = { 0 };
	struct error *error = list_files(directory, &entries);
	size_t count_before = out->count;
	ARRAY_SORT(entries, by_name);
	ARRAY_FOR_EACH(entry, entries) {
		CLEANUP(free_memory)
		char *path = format_text("%s%s%s", directory,
					 text_ends_with(directory, "/") ? "" : "/", entry->name);
		if (is_wanted(path))
			ARRAY_ADD(*out, take(path));
	}
	if (!error && out->count == count_before)
		return error_new("the directory %s has no profile or trace", directory);
	return error;
}

struct error *directory_expand(const char *const *paths, size_t count, path_list *out)
{
	struct error *error = NULL;
	for (size_t i = 0; i < count && !error; i++) {
		if (directory_exists(paths[i]))
			error = add_directory(paths[i], out);
		else
			ARRAY_ADD(*out, format_text("%s", paths[i]));
	}
	return error;
}

static int newest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;
	int order =
		ORDER(b->time.tv_sec, a->time.tv_sec) ?: ORDER(b->time.tv_nsec, a->time.tv_nsec);
	return order ?: strcmp(a->name, b->name);
}

struct error *directory_find_newest(char **name)
{
	CLEANUP(free_entries) entry_list entries = { 0 };
	struct error *error = list_files(".", &entries);
	ARRAY_SORT(entries, newest_first);
	ARRAY_FOR_EACH(entry, entries) {
		if (content_of(entry->name) == CONTENT_PROFILE) {
			*name = take(entry->name);
			return NULL;
		}
	}
	return error
		       ?: error_new("the current directory has no profile or trace; name one, or "
				    "make one with everycall count");
}
