// The system calls that wait under a signal mask of their own, such as sigsuspend and ppoll.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A copy of such a call's arguments, with room for what they point to.
struct masked_call {
	uint64_t arguments[6];
	uint64_t record[3]; // Some calls point to a record that begins with the mask's address.
	uint64_t mask;
};

// Returns false if the call has no mask that can be read. Otherwise the copy uses `out->mask`.
bool wait_mask_copy_call(long number, const uint64_t arguments[6], struct masked_call *out);
