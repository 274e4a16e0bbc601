// Records calls for `everycall trace`, in the rings that the recorder's hooks also use.
//
// Instrumentation is off meanwhile, so a frame has no use for its `start`. It holds a *mark*, which
// is 0 unless the call is recorded, and names the site of its result. A return thus knows which
// such calls it ends, whichever function it is in.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct thread;

int64_t timeline_mark(uint32_t scope);

// The slow paths of translated code, which need no lock. The second has the words that come before
// WORD_VECTORS.
void timeline_record(struct thread *thread, uint32_t tag, uint64_t stack_address,
		     uint64_t first_argument);
void timeline_record_values(struct thread *thread, uint32_t site, const uint64_t *words,
			    uint64_t stack_address);
