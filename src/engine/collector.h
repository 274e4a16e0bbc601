// The engine's end of the session. Requests are made under the engine's lock.
#pragma once

#include "channel/session.h"

extern struct session *session;

// Returns NULL, with a negative errno value in *error, if the segment cannot be attached.
// pages_unmap() detaches it.
void *segment_attach(long segment, size_t size, long *error);

// Takes up a prepared session as this process's own.
void collector_join(struct session *prepared, int segment);

// False if the process has moved to an IPC namespace in which the collector's segments are unknown.
bool collector_is_in_reach(void);

// A process that no collector serves runs on, and its requests get the answers that do least.
void collector_set_absent(bool is_absent);
bool collector_is_absent(void);

// Sends the request, with the arguments and text that are in the mailbox, and waits for the answer.
int64_t collector_request(enum request request);
int64_t collector_request_through(struct session *through, enum request request);
// Calls the function, unless it is NULL, while the collector works.
int64_t collector_request_while(enum request request, void (*meanwhile)(void));

void collector_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Prints an error, and ends the process with no profile. The lock may be held or not.
_Noreturn void fail_with(int status, const char *format, ...) __attribute__((format(printf, 2, 3)));
#define fail(...) fail_with(STATUS_OWN_FAILURE, __VA_ARGS__)

// Until it is set to NULL again, a failure calls this first, with the message.
void fail_set_rescue(void (*rescue)(const char *message));

// States what must be true unless the engine has a bug. It is not for hot paths.
#define INVARIANT(condition) \
	((condition) ? (void)0 : fail("internal error: %s is false in %s()", #condition, __func__))

// Reserves the next row of one of the session's tables, or fails.
uint32_t table_next_row(const _Atomic uint32_t *count, uint32_t limit, const char *what);

static inline void table_publish_row(_Atomic uint32_t *count, uint32_t row)
{
	atomic_store_explicit(count, row + 1, memory_order_release);
}
