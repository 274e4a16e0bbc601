// execve and execveat. The costs so far are written first, and taken back if the call fails.
#pragma once

#include "engine/dispatch.h"

long exec_syscall(const struct emulation *call, long number, const uint64_t arguments[6]);
