// The file that /proc/self/exe should lead to: the program's, in place of the engine's.
//
// The engine holds no descriptor, so it keeps one page of the file mapped, at PROGRAM_FILE_PAGE.
// That page follows the file when it is renamed, and outlives its last name.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

// A path that leads to a file. If the file has no name, the path is that of a descriptor.
struct file_path {
	char text[PATH_MAX + 32];
	int fd; // Or -1.
};

void own_program_keep(int fd);
bool own_program_is_engine(const struct stat *status);

// As readlink of "exe", for a profiled process. `directory` is the process's in /proc, with a slash
// at its end, and relative to `at`. Returns the length of the name, which ends with a zero byte.
long own_program_name(int at, const char *directory, bool is_own, char name[PATH_MAX]);

// Returns false if nothing leads to that process's program. The second closes the descriptor.
bool own_program_reach(int at, const char *directory, bool is_own, struct file_path *out);
void file_path_release(struct file_path *path);

// Sets the path to the name of an open file, and returns whether that name leads to the file.
bool file_path_name(int fd, struct file_path *out);
