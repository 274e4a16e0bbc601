// The system calls that move data through a descriptor, or take or make a connection on it. They
// can block, and their time-out is a setting of the socket or the terminal.
#pragma once

#include "engine/repeatable/program_call.h"

#include <sys/uio.h>

enum transfer_shape {
	TRANSFER_BUFFER,
	TRANSFER_VECTOR,
	TRANSFER_MESSAGE,
	TRANSFER_WHOLE, // It has no size in bytes: accept or recvmmsg, say.
	TRANSFER_OTHER, // The descriptor's readiness does not tell whether it will block.
};

struct transfer_call {
	const struct program_call *call;
	enum transfer_shape shape;
	int fd;
	bool sends;
	unsigned flags_argument; // Which argument has flags such as MSG_DONTWAIT, or 0.
	unsigned flags;
};

// Returns false for any other system call.
bool transfer_call_describe(const struct program_call *call, struct transfer_call *out);

bool transfer_call_may_block(const struct transfer_call *transfer);

// Whether the call blocks until it has moved all its bytes, and not only until it has moved some.
bool transfer_call_moves_all(const struct transfer_call *transfer);

// Finds the first piece of memory that is left after `done` bytes. Returns false if none is.
bool transfer_call_rest(const struct transfer_call *transfer, uint64_t done, struct iovec *piece);

// In nanoseconds, or NEVER.
int64_t transfer_call_socket_timeout(const struct transfer_call *transfer);
int64_t transfer_call_terminal_timeout(const struct transfer_call *transfer);
