// Calls from translated code to the simulators' C code, which runs on the engine's stack with no
// lock, while the thread counts as running.
#pragma once

#include "channel/slot.h"

#include <stdbool.h>

#define CALLOUT_SIZE 25
#define WIDE_CALLOUT_SIZE 33 // With a record of more than 31 bits.

typedef void callout_function(struct slot *slot, uint64_t record, uint64_t value);

// Passes r10 as the value. Changes r9, r10 and xmm14, and the flags unless it keeps them. A
// function is always called in the same way.
void callout_emit(callout_function *function, uint64_t record, bool keeps_flags);

void callout_forget_code(void);
