// The program's vector registers, in the form that a signal frame has them. The lock is held.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t vector_state_size(void);

// These return false if the program's memory cannot be written or read. Restoring from 0 resets.
bool vector_state_save(uint64_t address);
bool vector_state_restore(uint64_t address);

void vector_state_reset(void); // To how a program and a handler find them.
