#include "engine/linux/wait_mask.h"

#include "engine/guest_memory.h"
#include "engine/linux/new_interfaces.h"

#include <linux/io_uring.h>
#include <string.h>

#define POINTER_AND_SIZE 16

struct mask_place {
	int argument;	    // Negative if the call takes no mask.
	size_t record_size; // 0 if the argument is the mask's address.
};

static struct mask_place place_in_uring_call(uint64_t flags)
{
	if (flags & URING_REGISTERED_ARGUMENT)
		return (struct mask_place){ -1 };
	size_t size = flags & IORING_ENTER_EXT_ARG ? sizeof(struct io_uring_getevents_arg) : 0;
	return (struct mask_place){ 4, size };
}

static struct mask_place place_in(long number, const uint64_t arguments[6])
{
	switch (number) {
	case SYS_rt_sigsuspend:
		return (struct mask_place){ 0 };
	case SYS_ppoll:
		return (struct mask_place){ 3 };
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return (struct mask_place){ 4 };
	case SYS_pselect6:
	case SYS_io_pgetevents:
		return (struct mask_place){ 5, POINTER_AND_SIZE };
	case SYS_io_uring_enter:
		return place_in_uring_call(arguments[3]);
	default:
		return (struct mask_place){ -1 };
	}
}

// Copies what the word points to, and makes it point to the copy.
static bool redirect(uint64_t *pointer, void *copy, size_t size)
{
	if (!*pointer || guest_read(copy, *pointer, size))
		return false;
	*pointer = (uint64_t)copy;
	return true;
}

bool wait_mask_copy_call(long number, const uint64_t arguments[6], struct masked_call *out)
{
	_Static_assert(sizeof(struct io_uring_getevents_arg) <= sizeof(out->record), "it must fit");
	struct mask_place place = place_in(number, arguments);
	if (place.argument < 0)
		return false;
	memcpy(out->arguments, arguments, sizeof(out->arguments));
	uint64_t *argument = &out->arguments[place.argument];
	if (place.record_size && !redirect(argument, out->record, place.record_size))
		return false;
	return redirect(place.record_size ? out->record : argument, &out->mask, sizeof(out->mask));
}
