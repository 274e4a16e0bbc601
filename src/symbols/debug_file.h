// Finds the files that hold a stripped file's symbols and debug information. Each function returns
// NO_ELF_FILE if there is none.
#pragma once

#include "symbols/elf_file.h"

#include <elfutils/libdw.h>

// Looks by build id, then by .gnu_debuglink. A file with no debug information of its own is then
// asked of debuginfod.
struct elf_file debug_file_open(const struct elf_file *file, const char *build_id);

// The file into which dwz has moved what several files' debug information had in common.
struct elf_file debug_file_open_shared(const struct elf_file *file, Dwarf *dwarf);
