// Calls from translated code to the simulators' C code, which runs on the engine's stack with no
// lock, while the thread counts as running.
#pragma once

#include "channel/slot.h"

#include <stdbool.h>

#define CALLOUT_SIZE 25
#define WIDE_CALLOUT_SIZE 33 // With a record of more than 31 bits.

typedef void callout_function(struct slot *slot, uint64_t record, uint64_t value);

// A routine that calls the function with r10 as the value. It changes r10 and xmm14, and the flags
// unless it keeps them. A function is always called in the same way.
const uint8_t *callout_routine(callout_function *function, bool keeps_flags);

// Changes r9. The routine finds the record above its return address.
void callout_emit(const uint8_t *routine, uint64_t record);

void callout_forget_code(void);
