// Access times under --repeatable. A run that reads a file can change its access time, and the next
// run would then see another number. So a file seems to have been last read when it was last
// modified, until the program sets the times of a file itself.
#pragma once

#include <stdint.h>

void file_times_after_syscall(long number, const uint64_t arguments[6], long result);
