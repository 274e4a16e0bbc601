// Records calls for `everycall trace`, in the rings that the recorder's hooks also use.
//
// Instrumentation is off meanwhile, so a frame has no use for its `start`: it is 1 if the call is
// recorded. A return thus knows whether it ends such a call, whichever function it is in.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

bool timeline_records(uint32_t scope);

// The slow path of translated code, which needs no lock.
void timeline_record(struct thread *thread, uint32_t tag, uint64_t stack_address,
		     uint64_t first_argument);
