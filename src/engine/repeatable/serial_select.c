#include "engine/repeatable/serial_descriptors.h"

#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/repeatable/queues.h"
#include "engine/repeatable/serial.h"
#include "engine/repeatable/serial_wait.h"
#include "engine/repeatable/timeout.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <poll.h>

// A call with more descriptors waits in the kernel.
#define MOST_DESCRIPTORS 1024

struct watched {
	size_t count;
	struct pollfd descriptors[MOST_DESCRIPTORS];
};

static bool is_select(const struct program_call *call)
{
	return call->number == SYS_select || call->number == SYS_pselect6;
}

// Only the kernel can change the mask and begin to wait in one step.
static bool has_signal_mask(const struct program_call *call)
{
	const uint64_t *arguments = call->arguments;
	uint64_t mask = 0;
	if (call->number == SYS_pselect6)
		return arguments[5] && (guest_read(&mask, arguments[5], sizeof(mask)) || mask);
	if (call->number == SYS_epoll_pwait || call->number == SYS_epoll_pwait2)
		return arguments[4];
	return call->number == SYS_ppoll && arguments[3];
}

static bool read_sets(const uint64_t arguments[6], struct watched *out)
{
	static const short events_of_set[] = { POLLIN, POLLOUT, POLLPRI };
	unsigned limit = arguments[0];
	uint8_t sets[COUNT_OF(events_of_set)][MOST_DESCRIPTORS / 8] = { 0 };
	if (limit > MOST_DESCRIPTORS)
		return false;
	for (size_t set = 0; set < COUNT_OF(sets); set++)
		if (arguments[set + 1] &&
		    guest_read(sets[set], arguments[set + 1], (limit + 7) / 8))
			return false;
	out->count = 0;
	for (unsigned fd = 0; fd < limit; fd++) {
		struct pollfd descriptor = { (int)fd };
		for (size_t set = 0; set < COUNT_OF(sets); set++)
			if (sets[set][fd / 8] >> fd % 8 & 1)
				descriptor.events = (short)(descriptor.events | events_of_set[set]);
		if (descriptor.events)
			out->descriptors[out->count++] = descriptor;
	}
	return true;
}

static bool read_descriptors(const struct program_call *call, struct watched *out)
{
	const uint64_t *arguments = call->arguments;
	if (is_select(call))
		return read_sets(arguments, out);
	if (call->number == SYS_poll || call->number == SYS_ppoll) {
		out->count = (unsigned)arguments[1];
		return out->count <= MOST_DESCRIPTORS &&
		       !guest_read(out->descriptors, arguments[0],
				   out->count * sizeof(struct pollfd));
	}
	out->count = 1;
	out->descriptors[0] = (struct pollfd){ (int)arguments[0], POLLIN };
	return true;
}

// poll reports a hang-up or an error whatever it is asked. select does so only for some sets.
static bool ends_select(const struct watched *watched)
{
	for (size_t i = 0; i < watched->count; i++) {
		int asked = watched->descriptors[i].events;
		int ending = asked | POLLNVAL | (asked & POLLIN ? POLLHUP : 0) |
			     (asked & (POLLIN | POLLOUT) ? POLLERR : 0);
		if (watched->descriptors[i].revents & ending)
			return true;
	}
	return false;
}

static long wait_in_kernel(const struct program_call *call)
{
	return serial_wait_in_kernel(call, (struct wait){ .waker = WAKER_ANY_CALL });
}

// Returns false if the thread must wait for the descriptors.
static bool attempt(const struct program_call *call, struct watched *watched, long *result)
{
	if (!is_select(call)) {
		*result = serial_attempt(call, timeout_make_call_at_once);
		return *result;
	}
	// A select that finds nothing would clear the program's sets.
	if (SYSCALL(poll, watched->descriptors, watched->count, 0) <= 0)
		return false;
	*result = ends_select(watched) ? serial_attempt(call, program_call_make)
				       : wait_in_kernel(call);
	return true;
}

static long wait_in_engine(const struct program_call *call, struct watched *watched)
{
	long result;
	bool has_waited = false;
	for (; !attempt(call, watched, &result); has_waited = true) {
		serial_lock(call->thread);
		struct wait wait = { .descriptors = watched->descriptors,
				     .descriptor_count = watched->count };
		enum wait_end end = serial_wait(call, wait, &polling_threads);
		world_unlock();
		if (end == WAIT_NEEDS_KERNEL)
			return wait_in_kernel(call);
		if (end == WAIT_TIMED_OUT)
			return 0;
		if (end == WAIT_INTERRUPTED)
			return serial_interrupted(call->thread, false);
	}
	return result == SYSCALL_RESTART && has_waited ? serial_interrupted(call->thread, false)
						       : result;
}

long serial_select(const struct program_call *call)
{
	struct watched watched;
	long result;
	if (call->timeout.duration == 0 || call->timeout.is_refused || has_signal_mask(call) ||
	    !read_descriptors(call, &watched))
		result = wait_in_kernel(call);
	else
		result = wait_in_engine(call, &watched);
	// A select that has timed out must still clear its sets.
	if (result == 0 && is_select(call))
		result = serial_attempt(call, timeout_make_call_at_once);
	return serial_finish(call, result);
}
