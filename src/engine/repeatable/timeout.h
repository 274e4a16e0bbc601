// The time-out that a system call has among its arguments: reading it, and replacing it.
#pragma once

#include "engine/repeatable/program_call.h"

// The calls of Linux 6.7 that split futex() into its operations.
enum {
	FUTEX2_WAKE_CALL = 454,
	FUTEX2_WAIT_CALL,
	FUTEX2_REQUEUE_CALL
};

// These take the lock.
void timeout_read(struct program_call *call); // Fills in call->timeout.
void timeout_start(struct program_call *call, int64_t duration);
void timeout_note_real_reading(struct thread *thread, int64_t time); // Without --repeatable.

// Makes the call with a time-out of that many real nanoseconds, or with NEVER.
long timeout_make_call(const struct program_call *call, int64_t duration);
long timeout_make_call_at_once(const struct program_call *call); // With a time-out of 0.

// What the call returns when it times out.
long timeout_result(const struct program_call *call);

// Tells the program how much time is left, if the call does so with this result.
void timeout_report_left(const struct program_call *call, long result, int64_t left);
