// Build ids, as hex digits for the caller to free. Each function returns NULL if there is none.
#pragma once

#include <libelf.h>

char *build_id_format(const void *bytes, size_t size);
char *build_id_read(Elf *elf);
char *build_id_of_file(const char *path);
