#include "engine/linux/handover.h"

#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>

void handover_write(const struct handover *handover, char text[HANDOVER_SIZE])
{
	const struct memory_limits *limits = &handover->limits;
	text_format(text, HANDOVER_SIZE, "%d %d %lu %lu %lu %lu", handover->segment,
		    handover->program_fd + 1, limits->address_space.rlim_cur,
		    limits->address_space.rlim_max, limits->data.rlim_cur, limits->data.rlim_max);
}

static long next_number(const char **text)
{
	*text = text_skip_words(*text, 0);
	return text_number(text);
}

struct handover handover_read(const char *text)
{
	struct handover handover = { .segment = (int)next_number(&text) };
	handover.follows_exec = *text;
	handover.program_fd = (int)next_number(&text) - 1;
	handover.limits.address_space.rlim_cur = next_number(&text);
	handover.limits.address_space.rlim_max = next_number(&text);
	handover.limits.data.rlim_cur = next_number(&text);
	handover.limits.data.rlim_max = next_number(&text);
	return handover;
}

void handover_run_natively(const struct handover *handover, const struct invocation *invocation)
{
	for (char **variable = invocation->environment; *variable; variable++)
		++*variable; // Past the prefix.
	memory_limits_hand_back(&handover->limits, true);
	if (handover->program_fd >= 0) {
		SYSCALL(fcntl, handover->program_fd, F_SETFD, FD_CLOEXEC);
		SYSCALL(execveat, handover->program_fd, "", invocation->arguments,
			invocation->environment, AT_EMPTY_PATH);
	}
	SYSCALL(execve, invocation->path, invocation->arguments, invocation->environment);
}
