// A daemon: a process that works beside the user's program, which does not notice it.
#pragma once

#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#define DAEMON_OUTPUT_FD 3

// As fork(), but the child has no exit signal, so the program's wait() does not see it. An exec
// would give it one.
pid_t daemon_fork(void);

// Leaves the terminal and its signals to the program. Keeps only two descriptors, either of which
// may be -1: the log as standard error, and the output as DAEMON_OUTPUT_FD.
void daemon_detach(const char *name, int log_fd, int output_fd);

// When daemon_detach() was called, by the clock that file times come from.
struct timespec daemon_start_time(void);

// Has the kernel set FUTEX_OWNER_DIED in that shared word when the calling thread ends, however it
// ends. A thread can hold one such word.
void daemon_hold_life(_Atomic uint32_t *word);

// Waits for the processor rather than push the program off it. Holds for the calling thread.
void daemon_yield_to_program(void);

// Whoever waits for the end of the program's output must not wait for the daemon.
void daemon_release(int fd);

// Waits for the parent to end first, which would get a SIGCHLD if it has made an exec.
_Noreturn void daemon_exit_after(pid_t parent);
