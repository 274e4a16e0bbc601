// Attaches the process to the channel, and gives each thread a ring, when they first need it.
#include "recorder/environment.h"
#include "recorder/maps.h"
#include "recorder/producer.h"
#include "recorder/state.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MOST_MAIN_STACK (4ul << 30)
#define CALIBRATION_CALLS 100
#define CALIBRATION_ROUNDS 8

// NOLINTBEGIN(bugprone-reserved-identifier): these are the C library's.
extern void *__libc_stack_end;
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier)

__thread struct recorder_thread recorder_thread
	__attribute__((tls_model("initial-exec"))) = { .ticket = NO_TICKET };
struct recorder_process recorder_process;
struct trace_channel *_Atomic recorder_channel;
_Atomic bool recorder_is_off;

static _Atomic int segment = -1;
static char command[COMMAND_SIZE];
static bool has_missed_early_calls;

bool recorder_admit_event(void)
{
	static const volatile void *volatile relocated = &relocated;
	if (segment >= 0)
		return true;
	uint64_t thread_pointer = 0;
	SYSCALL(arch_prctl, ARCH_GET_FS, &thread_pointer);
	bool can_run = thread_pointer && relocated == &relocated;
	has_missed_early_calls |= !can_run;
	return can_run;
}

static const char *channel_variable(void)
{
	// Before the C library has started, the loader's stack has argc, argv and the environment.
	char **start = __libc_stack_end;
	for (char **variable = environ ?: start + (long)*start + 2; *variable; variable++) {
		const char *value = text_after(*variable, TRACE_CHANNEL_VARIABLE "=");
		if (value)
			return value;
	}
	return NULL;
}

static void read_command(void)
{
	long fd = SYSCALL(open, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
	long size = SYSCALL(read, fd, command, sizeof(command) - 1);
	SYSCALL(close, fd);
	for (long i = 0; i < size - 1; i++)
		command[i] = command[i] ?: ' ';
}

// Threads that race through this all find the same.
static void look_around(void)
{
	const char *text = channel_variable();
	if (!text) {
		recorder_is_off = true;
		return;
	}
	read_command();
	environment_remember(text);
	SYSCALL(madvise, &recorder_process, sizeof(recorder_process), MADV_WIPEONFORK);
	recorder_process.pid = (int32_t)SYSCALL(getpid);
	segment = (int)text_number(&text);
}

// The many children that have no hooks never come here, and so never map the channel.
static void attach(void)
{
	static const char warning[] =
		"everycall: warning: this process cannot reach the collector, and is not traced\n";
	if (segment < 0)
		look_around();
	struct trace_channel *channel = recorder_is_off ? NULL : producer_attach(segment),
			     *none = NULL;
	if (channel && !atomic_compare_exchange_strong(&recorder_channel, &none, channel))
		SYSCALL(shmdt, channel);
	if (!recorder_channel && !atomic_exchange(&recorder_is_off, true))
		SYSCALL(write, 2, warning, sizeof(warning) - 1);
	if (recorder_channel && has_missed_early_calls)
		recorder_channel->troubles |= TROUBLE_EARLY_CALLS;
}

static char *thread_pointer(void)
{
	char *pointer;
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

// The C library puts a thread's own data at the top of its stack.
static bool find_thread_stack(void *context, const struct mapping *mapping)
{
	struct recorder_thread *thread = context;
	thread->stack_low = mapping->start;
	thread->stack_high = (uint64_t)thread_pointer();
	return mapping->end <= thread->stack_high;
}

static void find_stack(struct recorder_thread *thread)
{
	struct rlimit limit = { 0 };
	SYSCALL(getrlimit, RLIMIT_STACK, &limit);
	uint64_t size = MIN(limit.rlim_cur, MOST_MAIN_STACK),
		 here = (uint64_t)__builtin_frame_address(0);
	uint64_t top = align_up((uint64_t)__libc_stack_end, PAGE_SIZE);
	if (top - here > size) {
		if (!maps_visit(find_thread_stack, thread)) {
			thread->stack_high = (uint64_t)thread_pointer();
			thread->stack_low = thread->stack_high - size;
		}
		// A process's first thread has the main stack, unless another thread forked it.
		bool is_on_it = here >= thread->stack_low && here < thread->stack_high;
		if (is_on_it || SYSCALL(gettid) != recorder_process.pid)
			return;
	}
	thread->stack_low = top - size;
	thread->stack_high = top;
}

static void find_rseq(struct recorder_thread *thread)
{
	if (&__rseq_size && __rseq_size)
		thread->rseq = &((struct rseq *)(thread_pointer() + __rseq_offset))->rseq_cs;
	else if (SYSCALL(rseq, &thread->own_rseq, sizeof(thread->own_rseq), 0, RSEQ_SIGNATURE) == 0)
		thread->rseq = &thread->own_rseq.rseq_cs;
	else
		recorder_channel->lacks_rseq = true;
}

// Times the append on a ring that nobody reads.
static void measure_call_cost(struct recorder_thread *thread)
{
	static struct raw_event events[2 * CALIBRATION_CALLS];
	static struct ring scratch = { .events = events, .limit = events + COUNT_OF(events) };
	uint64_t unknown = 0, least = UINT64_MAX;
	if (!atomic_compare_exchange_strong(&recorder_channel->call_cost, &unknown, 1))
		return;
	struct ring *ring = thread->ring;
	thread->ring = &scratch;
	for (int round = 0; round < CALIBRATION_ROUNDS; round++) {
		scratch.next = events;
		uint64_t start = producer_now(recorder_channel, ring);
		for (size_t i = 0; i < COUNT_OF(events); i++)
			recorder_append(FIRST_SITE, 0);
		uint64_t time = producer_now(recorder_channel, ring) - start;
		least = MIN(least, time);
	}
	thread->ring = ring;
	recorder_channel->call_cost = least * 1000 / CALIBRATION_CALLS;
}

void recorder_choose_append(void)
{
	struct recorder_thread *thread = &recorder_thread;
	bool is_fast = thread->rseq && producer_can_read_counter(recorder_channel, thread->ring);
	thread->ticket = is_fast ? thread->process : NO_TICKET;
}

static void claim_ring(struct recorder_thread *thread)
{
	int32_t pid = (int32_t)SYSCALL(getpid), no_pid = 0;
	uint32_t no_number = 0;
	atomic_compare_exchange_strong(&recorder_process.pid, &no_pid, pid);
	// A child of vfork() shares this memory, and would leave its parent with the ring of a dead
	// thread.
	if (pid != recorder_process.pid)
		return;
	if (!recorder_process.number)
		atomic_compare_exchange_strong(&recorder_process.number, &no_number,
					       producer_new_process(recorder_channel));
	if (!thread->stack_high) {
		find_stack(thread);
		find_rseq(thread);
	}
	recorder_sites_distance =
		(uint64_t)channel_site(recorder_channel, 0) - (uint64_t)recorder_site_table;
	thread->process = recorder_process.number;
	thread->ring = producer_claim_ring(recorder_channel,
					   &(struct ring_owner){ thread->process, thread->fork,
								 thread->stack_low,
								 thread->stack_high, command });
	thread->fork = 0;
	if (!thread->ring)
		return;
	recorder_choose_append();
	measure_call_cost(thread);
}

static struct ring *own_ring(void)
{
	return recorder_thread.process == recorder_process.number ? recorder_thread.ring : NULL;
}

void recorder_unlock_thread(const uint64_t *signal_mask)
{
	SYSCALL(rt_sigprocmask, SIG_SETMASK, signal_mask, NULL, sizeof(*signal_mask));
}

struct ring *recorder_lock_thread(uint64_t *signal_mask)
{
	if (recorder_is_off || !recorder_admit_event() || recorder_thread.is_sealed)
		return NULL;
	SYSCALL(rt_sigprocmask, SIG_BLOCK, &(uint64_t){ UINT64_MAX }, signal_mask,
		sizeof(*signal_mask));
	if (!recorder_channel)
		attach();
	if (recorder_channel && producer_is_abandoned(recorder_channel))
		recorder_is_off = true;
	if (!recorder_is_off) {
		if (!recorder_thread.process || recorder_thread.process != recorder_process.number)
			claim_ring(&recorder_thread);
		if (own_ring())
			return own_ring();
		recorder_channel->lost_events++;
	}
	recorder_unlock_thread(signal_mask);
	return NULL;
}

void recorder_append_slowly(uint32_t tag, uint64_t value, uint32_t last_bytes)
{
	uint64_t signal_mask;
	if (own_ring() && producer_drop_quickly(own_ring()))
		return;
	struct ring *ring = recorder_lock_thread(&signal_mask);
	if (!ring)
		return;
	if (!record_has_time(tag))
		producer_append_raw(recorder_channel, ring, untimed_event(tag, value, last_bytes));
	else
		producer_append(recorder_channel, ring, tag, value);
	recorder_unlock_thread(&signal_mask);
}

void recorder_report(enum trouble trouble)
{
	uint64_t signal_mask;
	if (!recorder_lock_thread(&signal_mask))
		return;
	recorder_channel->troubles |= trouble;
	recorder_unlock_thread(&signal_mask);
}

static void before_fork(void)
{
	uint64_t signal_mask;
	struct ring *ring = own_ring() ? recorder_lock_thread(&signal_mask) : NULL;
	if (!ring)
		return;
	recorder_thread.fork = producer_announce_fork(recorder_channel, ring);
	recorder_unlock_thread(&signal_mask);
}

static void after_fork_in_parent(void)
{
	if (own_ring())
		recorder_thread.fork = 0;
}

static void after_fork_in_child(void)
{
	recorder_process.number = 0;
	recorder_process.pid = (int32_t)SYSCALL(getpid);
}

// Hooks do not rely on this. It comes before the program can change its environment.
__attribute__((constructor(101))) static void start_recorder(void)
{
	if (segment < 0)
		look_around();
	if (!recorder_is_off)
		pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
