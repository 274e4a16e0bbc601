#include "engine/repeatable/queues.h"

#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <poll.h>
#include <string.h>

#define BY_DEADLINE repeatable.turn.by_deadline

struct thread_list ready_threads, polling_threads, threads_in_kernel;
static struct thread_list deadlines;
static struct pollfd *gathered;
static size_t gathered_capacity;

void queues_reset(void)
{
	TAILQ_INIT(&ready_threads);
	TAILQ_INIT(&polling_threads);
	TAILQ_INIT(&threads_in_kernel);
	TAILQ_INIT(&deadlines);
}

void queues_move(struct thread *thread, struct thread_list *list)
{
	struct turn *turn = turn_of(thread);
	if (turn->list)
		TAILQ_REMOVE(turn->list, thread, repeatable.turn.in_list);
	turn->list = list;
	if (list)
		TAILQ_INSERT_TAIL(list, thread, repeatable.turn.in_list);
}

void queues_make_ready(struct thread *thread)
{
	queues_set_deadline(thread, NEVER);
	queues_move(thread, &ready_threads);
	turn_of(thread)->state = TURN_READY;
}

void queues_end_wait(struct thread *thread, enum wait_end end)
{
	turn_of(thread)->wait.end = end;
	queues_make_ready(thread);
}

void queues_set_deadline(struct thread *thread, int64_t deadline)
{
	struct turn *turn = turn_of(thread);
	if (turn->deadline != NEVER)
		TAILQ_REMOVE(&deadlines, thread, BY_DEADLINE);
	turn->deadline = deadline;
	if (deadline == NEVER)
		return;
	struct thread *earlier = TAILQ_LAST(&deadlines, thread_list);
	while (earlier && turn_of(earlier)->deadline > deadline)
		earlier = TAILQ_PREV(earlier, thread_list, BY_DEADLINE);
	if (earlier)
		TAILQ_INSERT_AFTER(&deadlines, earlier, thread, BY_DEADLINE);
	else
		TAILQ_INSERT_HEAD(&deadlines, thread, BY_DEADLINE);
}

struct thread *queues_earliest_deadline(void)
{
	return TAILQ_FIRST(&deadlines);
}

struct thread *queues_next_deadline(struct thread *thread)
{
	return TAILQ_NEXT(thread, BY_DEADLINE);
}

size_t queues_gather_descriptors(struct pollfd **out)
{
	struct thread *thread;
	size_t count = 0;
	FOR_EACH_THREAD(thread, &polling_threads)
		count += turn_of(thread)->wait.descriptor_count;
	if (count > gathered_capacity) {
		if (gathered)
			block_free(gathered, gathered_capacity * sizeof(*gathered));
		gathered_capacity = 2 * count;
		gathered = block_allocate(gathered_capacity * sizeof(*gathered));
	}
	struct pollfd *place = gathered;
	FOR_EACH_THREAD(thread, &polling_threads) {
		const struct wait *wait = &turn_of(thread)->wait;
		memcpy(place, wait->descriptors, wait->descriptor_count * sizeof(*place));
		place += wait->descriptor_count;
	}
	*out = gathered;
	return count;
}

static const struct pollfd *first_with_event(const struct pollfd *descriptors, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (descriptors[i].revents)
			return &descriptors[i];
	return NULL;
}

void queues_test_descriptors(void)
{
	struct pollfd *descriptors, last = { 0 };
	size_t count = queues_gather_descriptors(&descriptors);
	long result = 0;
	while (count && (result = SYSCALL(poll, descriptors, count, 0)) == -EINTR)
		;
	struct thread *next = result ? TAILQ_FIRST(&polling_threads) : NULL;
	for (struct thread *thread; (thread = next);) {
		next = next_in_list(thread);
		size_t own_count = turn_of(thread)->wait.descriptor_count;
		const struct pollfd *event = first_with_event(descriptors, own_count);
		descriptors += own_count;
		if (result < 0) { // Together they are more than one poll can take.
			queues_end_wait(thread, WAIT_NEEDS_KERNEL);
		} else if (event && memcmp(event, &last, sizeof(last)) != 0) {
			// Of a pool of threads that read one descriptor, each test wakes only one.
			last = *event;
			queues_end_wait(thread, WAIT_WOKEN);
		}
	}
}
