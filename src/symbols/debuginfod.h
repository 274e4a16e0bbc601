// Fetches debug information from the servers that DEBUGINFOD_URLS names. Safe for concurrent use.
#pragma once

#include "symbols/elf_file.h"

// The file with this build id, from libdebuginfod's cache or a server; or NO_ELF_FILE. Messages say
// that it is for `user`.
struct elf_file debuginfod_fetch(const char *build_id, const char *user);
