// The file that /proc/self/exe should lead to: the program's, in place of the engine's.
//
// The engine holds no descriptor, so it keeps one page of the file mapped, at PROGRAM_FILE_PAGE.
// That page follows the file when it is renamed, and outlives its last name.
#pragma once

#include "engine/linux/file_path.h"

void own_program_keep(int fd);
bool own_program_is_engine(const struct stat *status);

// As readlink of "exe", for a profiled process. `directory` is the process's in /proc, with a slash
// at its end, and relative to `at`. Returns the length of the name, which ends with a zero byte.
long own_program_name(int at, const char *directory, bool is_own, char name[PATH_MAX]);

// Returns false if nothing leads to that process's program.
bool own_program_reach(int at, const char *directory, bool is_own, struct file_path *out);
