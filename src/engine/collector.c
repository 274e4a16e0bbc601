#include "engine/collector.h"

#include "engine/simulation_probe.h"
#include "engine/thread.h"
#include "engine/world.h"
#include "runtime/lock.h"
#include "runtime/memory.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>

#define MESSAGE_SIZE 8192

struct session *session;
static int session_segment;
static bool is_absent;
static struct lock request_lock; // A failing thread may not get the engine's lock.
static void (*rescue)(const char *message);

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

void collector_join(struct session *prepared, int segment)
{
	session = prepared;
	session_segment = segment;
	request_lock = (struct lock){ 0 };
	session->parent_pid = SYSCALL(getppid);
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

void collector_set_absent(bool absent)
{
	is_absent = absent;
}

bool collector_is_absent(void)
{
	return is_absent;
}

// In another namespace, the segment's number may stand for one of the program's.
static bool read_segment(struct shmid_ds *status)
{
	return SYSCALL(shmctl, session_segment, IPC_STAT, status) == 0 &&
	       status->shm_segsz == sizeof(*session);
}

bool collector_is_in_reach(void)
{
	struct shmid_ds status = { 0 };
	return read_segment(&status) ||
	       SYSCALL(shmctl, session_segment, IPC_STAT, &status) == -EACCES;
}

static bool collector_is_gone(void)
{
	struct shmid_ds status = { 0 };
	return session->collector_life & FUTEX_OWNER_DIED ||
	       (read_segment(&status) && status.shm_nattch < 2);
}

static bool exchange(struct mailbox *mailbox, enum request request, void (*meanwhile)(void))
{
	static const struct timespec patience = { .tv_nsec = 200000000 };
	mailbox->request = request;
	futex_wake_all(&mailbox->request);
	if (meanwhile)
		meanwhile();
	while (mailbox->request != REQUEST_NONE)
		if (futex_wait(&mailbox->request, request, &patience) == -ETIMEDOUT &&
		    collector_is_gone())
			return false;
	return true;
}

static int64_t ask(struct session *through, enum request request, void (*meanwhile)(void))
{
	if (is_absent)
		return request == REQUEST_EXEC ? EXEC_UNPROFILED : 0;
	lock_acquire(&request_lock);
	bool is_answered = exchange(&through->mailbox, request, meanwhile);
	lock_release(&request_lock);
	if (!is_answered)
		fail_without_collector(STATUS_OWN_FAILURE,
				       "the collector process has died, so there is no profile");
	return through->mailbox.answer;
}

int64_t collector_request_through(struct session *through, enum request request)
{
	return ask(through, request, NULL);
}

int64_t collector_request(enum request request)
{
	return collector_request_while(request, NULL);
}

int64_t collector_request_while(enum request request, void (*meanwhile)(void))
{
	if (request == REQUEST_DUMP || request == REQUEST_ABSORB || request == REQUEST_EXEC ||
	    request == REQUEST_EXIT)
		probe_counts_are_due(thread_current()->slot);
	return ask(session, request, meanwhile);
}

void collector_warn(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	text_vformat(session->mailbox.text, MESSAGE_SIZE, format, arguments);
	va_end(arguments);
	collector_request(REQUEST_WARN);
}

void fail_set_rescue(void (*given)(const char *message))
{
	rescue = given;
}

void fail_with(int status, const char *format, ...)
{
	char message[MESSAGE_SIZE];
	va_list arguments;
	va_start(arguments, format);
	size_t length = text_vformat(message, sizeof(message), format, arguments);
	va_end(arguments);

	void (*attempt)(const char *) = rescue;
	rescue = NULL;
	if (attempt)
		attempt(message);

	// The program may have closed or redirected its standard error; the collector has the
	// user's. A lock that does not come is the caller's own, or that of a thread whose request
	// the second lock waits for.
	if (session && !is_absent) {
		lock_acquire_soon(world_mutex());
		lock_acquire(&request_lock);
		memcpy(session->mailbox.text, message, length + 1);
		if (exchange(&session->mailbox, REQUEST_FAIL, NULL)) {
			// A process that shares this memory goes on alone.
			is_absent = true;
			lock_release(&request_lock);
			lock_release_when_gone(world_mutex());
			for (;;)
				SYSCALL(exit_group, status);
		}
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
