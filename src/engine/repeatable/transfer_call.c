#include "engine/repeatable/transfer_call.h"

#include "engine/guest_memory.h"
#include "engine/repeatable/time_pair.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <fcntl.h>
#include <sys/socket.h>

static const struct {
	uint16_t number;
	uint8_t shape, flags_argument;
	bool sends;
} forms[] = {
	{ SYS_read, TRANSFER_BUFFER },
	{ SYS_write, TRANSFER_BUFFER, .sends = true },
	{ SYS_readv, TRANSFER_VECTOR },
	{ SYS_writev, TRANSFER_VECTOR, .sends = true },
	{ SYS_recvfrom, TRANSFER_BUFFER, 3 },
	{ SYS_sendto, TRANSFER_BUFFER, 3, .sends = true },
	{ SYS_recvmsg, TRANSFER_MESSAGE, 2 },
	{ SYS_sendmsg, TRANSFER_MESSAGE, 2, .sends = true },
	{ SYS_recvmmsg, TRANSFER_WHOLE, 3 },
	{ SYS_sendmmsg, TRANSFER_OTHER, 3, .sends = true },
	{ SYS_accept, TRANSFER_WHOLE },
	{ SYS_accept4, TRANSFER_WHOLE },
	{ SYS_connect, TRANSFER_OTHER, .sends = true },
	{ SYS_sendfile, TRANSFER_OTHER, .sends = true },
	{ SYS_preadv2, TRANSFER_OTHER },
	{ SYS_pwritev2, TRANSFER_OTHER, .sends = true },
};

bool transfer_call_describe(const struct program_call *call, struct transfer_call *out)
{
	for (size_t i = 0; i < COUNT_OF(forms); i++) {
		if (forms[i].number != call->number)
			continue;
		unsigned flags_argument = forms[i].flags_argument;
		*out = (struct transfer_call){
			.call = call,
			.shape = forms[i].shape,
			.fd = (int)call->arguments[0],
			.sends = forms[i].sends,
			.flags_argument = flags_argument,
			.flags = flags_argument ? call->arguments[flags_argument] : 0,
		};
		return true;
	}
	return false;
}

bool transfer_call_may_block(const struct transfer_call *transfer)
{
	if (transfer->flags &
	    (transfer->sends ? MSG_DONTWAIT : MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE))
		return false;
	long flags = SYSCALL(fcntl, transfer->fd, F_GETFL);
	return flags >= 0 && !(flags & O_NONBLOCK);
}

// Returns false, as for a descriptor that is no socket, if the option cannot be read.
static bool read_option(int fd, int name, void *value, socklen_t size)
{
	return SYSCALL(getsockopt, fd, SOL_SOCKET, name, value, &size) == 0;
}

bool transfer_call_moves_all(const struct transfer_call *transfer)
{
	int type = 0;
	if (transfer->shape > TRANSFER_MESSAGE)
		return false;
	return transfer->sends ||
	       (transfer->flags & MSG_WAITALL &&
		read_option(transfer->fd, SO_TYPE, &type, sizeof(type)) && type == SOCK_STREAM);
}

bool transfer_call_rest(const struct transfer_call *transfer, uint64_t done, struct iovec *piece)
{
	const uint64_t *arguments = transfer->call->arguments;
	if (transfer->shape == TRANSFER_BUFFER) {
		*piece = (struct iovec){ (void *)(arguments[1] + done), arguments[2] - done };
		return done < arguments[2];
	}
	struct msghdr message = { .msg_iov = (void *)arguments[1], .msg_iovlen = arguments[2] };
	if (transfer->shape == TRANSFER_MESSAGE &&
	    guest_read(&message, arguments[1], sizeof(message)))
		return false;
	for (size_t i = 0; i < message.msg_iovlen; i++) {
		if (guest_read(piece, (uint64_t)&message.msg_iov[i], sizeof(*piece)))
			return false;
		if (done < piece->iov_len) {
			*piece = (struct iovec){ (char *)piece->iov_base + done,
						 piece->iov_len - done };
			return true;
		}
		done -= piece->iov_len;
	}
	return false;
}

int64_t transfer_call_socket_timeout(const struct transfer_call *transfer)
{
	struct time_pair time = { 0 };
	read_option(transfer->fd, transfer->sends ? SO_SNDTIMEO : SO_RCVTIMEO, &time, sizeof(time));
	return time_from_pair(time, MICROSECOND) ?: NEVER;
}

int64_t transfer_call_terminal_timeout(const struct transfer_call *transfer)
{
	struct termios settings = { 0 };
	if (transfer->sends || SYSCALL(ioctl, transfer->fd, TCGETS, &settings) != 0 ||
	    settings.c_lflag & ICANON || settings.c_cc[VMIN])
		return NEVER;
	return settings.c_cc[VTIME] * SECOND / 10 ?: NEVER;
}
