// The random bytes of --repeatable: the same stream in every program.
#pragma once

#include <stdbool.h>
#include <stdint.h>

uint64_t fixed_random_next(void);
void fixed_random_fill(uint64_t address, uint64_t size);

// Replaces what a system call has returned, if that was random bytes.
void fixed_random_after_syscall(long number, const uint64_t arguments[6], long result);

// Called in the parent and in the child of a fork. The child gets a stream of its own.
void fixed_random_after_fork(bool is_child);
