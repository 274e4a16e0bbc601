#include "launch/program.h"

#include "base/memory.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

char *program_find_where(const char *name, bool (*is_wanted)(const char *path))
{
	char *first_file = NULL;
	for (const char *directory = getenv("PATH") ?: DEFAULT_PATH, *end;; directory = end + 1) {
		end = strchrnul(directory, ':');
		int length = (int)(end - directory);
		CLEANUP(free_memory)
		char *path = format_text("%.*s/%s", length ?: 1, length ? directory : ".", name);
		struct stat status;
		if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
		    (!is_wanted || is_wanted(path))) {
			if (eaccess(path, X_OK) == 0) {
				free(first_file);
				return take(path);
			}
			first_file = first_file ?: take(path);
		}
		if (!*end)
			return first_file;
	}
}

struct error *program_find(const char *name, char **path)
{
	*path = strchr(name, '/') ? format_text("%s", name) : program_find_where(name, NULL);
	if (*path)
		return NULL;
	if (access(name, F_OK) == 0)
		return error_new("%s: no such command on PATH; did you mean ./%s?", name, name);
	return error_new("%s: no such command on PATH", name);
}
