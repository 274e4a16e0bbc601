// mremap, which may move or resize several of the table's mappings at once.
#pragma once

#include <stdint.h>

long remap_syscall(const uint64_t arguments[6]);
