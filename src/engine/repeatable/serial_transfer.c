#include "engine/repeatable/serial_descriptors.h"

#include "engine/layout.h"
#include "engine/repeatable/queues.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/serial_wait.h"
#include "engine/repeatable/timeout.h"
#include "engine/repeatable/virtual_wait.h"
#include "engine/world.h"
#include "runtime/syscall.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

struct progress {
	const struct transfer_call *transfer;
	struct program_call timed; // The program's call, with the socket's time-out.
	struct pollfd descriptor;
	mode_t file_type;
	long done; // Bytes.
};

// A call of the engine's own making, with room for what it points to.
struct variant {
	struct program_call call;
	uint64_t arguments[6];
	struct iovec piece;
};

// Prepares a call that moves the rest, or its next piece. Returns false if all has been moved.
static bool prepare_variant(const struct progress *progress, bool may_block, struct variant *out)
{
	const struct transfer_call *transfer = progress->transfer;
	uint64_t *arguments =
		memcpy(out->arguments, transfer->call->arguments, sizeof(out->arguments));
	out->call = *transfer->call;
	out->call.arguments = arguments;
	bool is_in_pieces = progress->done || transfer->shape == TRANSFER_BUFFER;
	if (is_in_pieces && !transfer_call_rest(transfer, progress->done, &out->piece) &&
	    progress->done)
		return false;
	unsigned flags = transfer->flags | (may_block ? 0 : MSG_DONTWAIT);
	if (progress->done && S_ISSOCK(progress->file_type)) {
		out->call.number = transfer->sends ? SYS_sendto : SYS_recvfrom;
		arguments[1] = (uint64_t)out->piece.iov_base;
		arguments[2] = out->piece.iov_len;
		// A call that has sent some of its bytes raises no SIGPIPE.
		arguments[3] = flags | (transfer->sends ? MSG_NOSIGNAL : 0);
		arguments[4] = arguments[5] = 0;
	} else if (!transfer->flags_argument) {
		out->call.number = transfer->sends ? SYS_pwritev2 : SYS_preadv2;
		arguments[1] = is_in_pieces ? (uint64_t)&out->piece : arguments[1];
		arguments[2] = is_in_pieces ? 1 : arguments[2];
		arguments[3] = arguments[4] = -1ul; // At the file's own position.
		arguments[5] = may_block ? 0 : RWF_NOWAIT;
	} else {
		arguments[transfer->flags_argument] = flags;
	}
	return true;
}

static bool is_ready(struct progress *progress)
{
	return SYSCALL(poll, &progress->descriptor, 1, 0) > 0;
}

static long wait_in_kernel(const struct progress *progress)
{
	struct wait wait = { .waker = WAKER_ANY_CALL };
	struct variant rest;
	if (!progress->done)
		return serial_wait_in_kernel(progress->transfer->call, wait);
	return prepare_variant(progress, true, &rest) ? serial_wait_in_kernel(&rest.call, wait) : 0;
}

static bool is_listening(int fd)
{
	int listens = 0;
	SYSCALL(getsockopt, fd, SOL_SOCKET, SO_ACCEPTCONN, &listens,
		&(socklen_t){ sizeof(listens) });
	return listens;
}

// Returns -EAGAIN if the thread must wait for the descriptor.
static long attempt(struct progress *progress)
{
	const struct transfer_call *transfer = progress->transfer;
	bool moves_all = transfer_call_moves_all(transfer);
	bool accepts = transfer->shape == TRANSFER_WHOLE && !transfer->flags_argument;
	if ((!moves_all && is_ready(progress)) || (accepts && !is_listening(transfer->fd)))
		return serial_attempt(transfer->call, virtual_wait_syscall);
	if (accepts)
		return -EAGAIN;

	// A descriptor that is not ready may still fail at once, or have room for a few bytes.
	struct variant variant;
	if (!prepare_variant(progress, false, &variant))
		return 0;
	long result = serial_attempt(&variant.call, program_call_make);
	bool lacks_nowait = result == -EOPNOTSUPP && !transfer->flags_argument;
	if (lacks_nowait && !transfer->sends && !S_ISFIFO(progress->file_type))
		return -EAGAIN;
	// The readiness of an unconnected socket, for one, says nothing about its receiver's room.
	if (lacks_nowait || (result == -EAGAIN && !progress->done && is_ready(progress)))
		return wait_in_kernel(progress);
	return result;
}

// Moves some bytes, and waits for that if it must.
static long advance(struct progress *progress)
{
	struct program_call *timed = &progress->timed;
	for (;;) {
		long result = attempt(progress);
		if (result != -EAGAIN || !transfer_call_may_block(progress->transfer))
			return result;
		int64_t duration = transfer_call_socket_timeout(progress->transfer);
		if (duration != NEVER && timed->timeout.duration == NEVER)
			timeout_start(timed, duration);
		serial_lock(timed->thread);
		struct wait wait = { .descriptors = &progress->descriptor, .descriptor_count = 1 };
		enum wait_end end = serial_wait(timed, wait, &polling_threads);
		world_unlock();
		if (end == WAIT_NEEDS_KERNEL)
			return wait_in_kernel(progress);
		if (end == WAIT_INTERRUPTED)
			return serial_interrupted(timed->thread, duration == NEVER);
		if (end == WAIT_TIMED_OUT)
			return -EAGAIN;
	}
}

static long move_data(struct progress *progress)
{
	bool moves_all = transfer_call_moves_all(progress->transfer);
	for (;;) {
		long result = advance(progress);
		if (result <= 0)
			return progress->done ?: result;
		progress->done += result;
		struct iovec rest;
		if (!moves_all || !transfer_call_rest(progress->transfer, progress->done, &rest))
			return progress->done;
	}
}

// Whether a call of the engine's making would do just what the program's does.
static bool has_variant(const struct transfer_call *transfer)
{
	const struct program_call *call = transfer->call;
	bool peeks_at_all = transfer->flags & MSG_PEEK && transfer->flags & MSG_WAITALL;
	// An empty write sends a datagram, but an empty pwritev2 does nothing.
	bool is_empty = transfer->shape == TRANSFER_BUFFER && !call->arguments[2];
	// A seccomp filter may allow only the program's call.
	return transfer->shape != TRANSFER_OTHER && !peeks_at_all && !is_empty &&
	       !call->thread->filter;
}

long serial_transfer(const struct transfer_call *transfer)
{
	const struct program_call *call = transfer->call;
	struct stat status = { 0 };
	if (SYSCALL(fstat, transfer->fd, &status) != 0 || S_ISBLK(status.st_mode) ||
	    S_ISREG(status.st_mode) || !transfer_call_may_block(transfer))
		return program_call_make(call);
	struct progress progress = { transfer,
				     *call,
				     { transfer->fd, transfer->sends ? POLLOUT : POLLIN },
				     status.st_mode };
	// A device has rules of its own, and what it waits for is usually outside the process.
	if (S_ISCHR(status.st_mode))
		return is_ready(&progress)
			       ? virtual_wait_syscall(call)
			       : serial_wait_in_kernel(call, (struct wait){ .waker = WAKER_NONE });
	return has_variant(transfer) ? move_data(&progress) : wait_in_kernel(&progress);
}
