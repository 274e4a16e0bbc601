// Finds the file that holds a stripped file's symbols and debug information.
#pragma once

#include <libelf.h>

// Looks by build id, then by .gnu_debuglink. Returns an open descriptor, or -1.
int debug_file_open(Elf *elf, const char *path);
