#include "engine/collector.h"

#include "runtime/lock.h"
#include "runtime/memory.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define MESSAGE_SIZE 8192

struct session *session;
static int session_segment;

void *segment_attach(long segment, size_t size, long *error)
{
	long start = SYSCALL(shmat, segment, 0, 0);
	if (syscall_failed(start)) {
		*error = start;
		return NULL;
	}
	// A core dump would fill in every page.
	SYSCALL(madvise, start, size, MADV_DONTDUMP);
	return (void *)start;
}

void segment_detach(void *start)
{
	SYSCALL(shmdt, start);
}

void collector_join(struct session *prepared, int segment)
{
	session = prepared;
	session_segment = segment;
	session->pid = SYSCALL(getpid);
	session->state = SESSION_ACTIVE;
}

static _Noreturn void fail_without_collector(int status, const char *message)
{
	char line[MESSAGE_SIZE];
	SYSCALL(write, 2, line, text_format(line, sizeof(line), "everycall: %s\n", message));
	for (;;)
		SYSCALL(exit_group, status);
}

bool collector_is_in_reach(void)
{
	struct shmid_ds status;
	return SYSCALL(shmctl, session_segment, IPC_STAT, &status) != -EINVAL;
}

static bool collector_is_gone(void)
{
	struct shmid_ds status = { 0 };
	if (SYSCALL(shmctl, session_segment, IPC_STAT, &status) == 0)
		return status.shm_nattch < 2;
	return SYSCALL(kill, session->settings.collector_pid, 0) == -ESRCH;
}

static bool exchange(struct mailbox *mailbox, enum request request)
{
	static const struct timespec patience = { .tv_nsec = 200000000 };
	mailbox->request = request;
	futex_wake_all(&mailbox->request);
	while (mailbox->request != REQUEST_NONE)
		if (futex_wait(&mailbox->request, request, &patience) == -ETIMEDOUT &&
		    collector_is_gone())
			return false;
	return true;
}

int64_t collector_request_through(struct session *through, enum request request)
{
	if (!exchange(&through->mailbox, request))
		fail_without_collector(STATUS_OWN_FAILURE,
				       "the collector process has died, so there is no profile");
	return through->mailbox.answer;
}

int64_t collector_request(enum request request)
{
	return collector_request_through(session, request);
}

void collector_warn(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	text_vformat(session->mailbox.text, MESSAGE_SIZE, format, arguments);
	va_end(arguments);
	collector_request(REQUEST_WARN);
}

void fail_with(int status, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;
	va_start(arguments, format);
	size_t length = text_vformat(message, sizeof(message), format, arguments);
	va_end(arguments);

	// The program may have closed or redirected its standard error; the collector has the
	// user's.
	if (session && session->mailbox.request == REQUEST_NONE) {
		memcpy(session->mailbox.text, message, length + 1);
		if (exchange(&session->mailbox, REQUEST_FAIL))
			for (;;)
				SYSCALL(exit_group, status);
	}
	fail_without_collector(status, message);
}

void memory_exhausted(size_t size)
{
	fail("cannot map %lu bytes for the translator; is there a limit on address space?", size);
}

uint32_t table_next_row(const _Atomic uint32_t *count, uint32_t limit, const char *what)
{
	uint32_t row = atomic_load_explicit(count, memory_order_relaxed);
	if (row >= limit)
		fail("the program has more than %d %s", (int)limit, what);
	return row ? row : 1;
}
