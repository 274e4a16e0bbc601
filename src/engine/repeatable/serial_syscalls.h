// The program's system calls while its threads take turns.
#pragma once

#include "engine/repeatable/program_call.h"

// The call's time-out has been read. The caller does not hold the lock.
long serial_syscall(const struct program_call *call);
