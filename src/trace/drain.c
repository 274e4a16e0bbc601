#include "trace/drain.h"

#include "trace/troubles.h"
#include "trace/watch.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TID_LIMIT (1 << 22)
#define MOST_CLOCK_SKEW 100000000
#define THREADS_CHECKED_AT_ONCE 16
#define EXTENDED_FEATURES_LEAF 7

static bool has_clflushopt(void)
{
	unsigned unused, features = 0;
	__get_cpuid_count(EXTENDED_FEATURES_LEAF, 0, &unused, &features, &unused, &unused);
	return features & bit_CLFLUSHOPT;
}

void drain_init(struct drain *drain, const struct trace_config *config,
		struct trace_channel *channel)
{
	struct recording *recording = &drain->recording;
	recording->channel = channel;
	recording->has_clflushopt = has_clflushopt();
	recording->lanes.archive.config = config;
	recording->lanes.watch = config->mute_hot || config->triggers.count ? watch_call : NULL;
	sites_init(&recording->lanes.sites, config, channel,
		   &recording->lanes.archive.writer.source.catalog);
	drain->ring_of_tid = allocate(TID_LIMIT, sizeof(*drain->ring_of_tid));
}

static struct traced_process *process_of(struct drain *drain, const struct ring *ring)
{
	ARRAY_FOR_EACH(process, drain->processes)
		if ((*process)->number == ring->process)
			return *process;
	struct traced_process *process = allocate(1, sizeof(*process));
	*process = (struct traced_process){
		ring->process, .stacks.end_lane = thread_end_lane,
		.command = copy_bytes(ring->command, strnlen(ring->command, COMMAND_SIZE))
	};
	ARRAY_ADD(drain->processes, process);
	return process;
}

static void end_process(struct drain *drain, struct traced_process *process)
{
	stacks_remove(&process->stacks, (struct address_range){ 0, UINT64_MAX });
	struct traced_process **entry = drain->processes.items;
	while (*entry != process)
		entry++;
	*entry = drain->processes.items[--drain->processes.count];
	free(process->stacks.all.items);
	free(process->command);
	free(process);
}

// Ends the threads that the process had before that time, under numbers below `successor`.
static void note_exec(struct drain *drain, int32_t pid, uint64_t time, uint32_t successor)
{
	ARRAY_FOR_EACH(entry, drain->threads) {
		struct traced_thread *thread = *entry;
		if (thread->pid == pid && thread->began < time &&
		    thread->process->number < successor && !thread->ring->is_foreign) {
			thread->last_seen = MIN(thread->last_seen, time);
			thread->has_ended = true;
			thread_look(thread);
		}
	}
}

static void adopt_new_rings(struct drain *drain)
{
	struct trace_channel *channel = drain->recording.channel;
	for (uint32_t i = 0; i < MIN(channel->ring_count, MOST_RINGS); i++) {
		struct ring *ring = &channel->rings[i];
		if (drain->by_ring[i] || ring->state != RING_ACTIVE)
			continue;
		struct traced_thread *thread =
			thread_new(&drain->recording, process_of(drain, ring), ring);
		if (!thread->process->thread_count++ && !ring->is_foreign)
			note_exec(drain, thread->pid, thread->began, ring->process);
		drain->by_ring[i] = thread;
		drain->new_threads++;
		if (!ring->is_foreign)
			drain->ring_of_tid[(uint32_t)thread->tid % TID_LIMIT] = i + 1;
		ARRAY_ADD(drain->threads, thread);
	}
}

static void take_switch(void *context, const struct context_switch *record)
{
	struct drain *drain = context;
	uint64_t time = record->time - drain->recording.clock.monotonic_start;
	if (record->kind == SWITCH_EXEC) {
		note_exec(drain, record->pid, time, UINT32_MAX);
		return;
	}
	if (record->kind == SWITCH_LOST) {
		catalog_note(drain->recording.lanes.sites.modules.catalog,
			     format_text("Some context switches were lost, so waiting may pass for "
					 "working, or the reverse."));
		return;
	}
	uint32_t ring = drain->ring_of_tid[(uint32_t)record->tid % TID_LIMIT];
	struct traced_thread *thread = ring ? drain->by_ring[ring - 1] : NULL;
	if (!thread || thread->tid != record->tid)
		return;
	if (thread->waits.count) {
		struct wait *last = &thread->waits.items[thread->waits.count - 1];
		last->end = MIN(last->end, time);
	}
	if (record->kind != SWITCH_RUNNING)
		ARRAY_ADD(thread->waits,
			  { time, UINT64_MAX,
			    record->kind == SWITCH_BLOCKED ? PAUSE_BLOCKED : PAUSE_PREEMPTED });
}

typedef void lane_visitor(struct lane *lane, uint32_t argument);

static void visit_lanes(struct drain *drain, lane_visitor *visit, uint32_t argument)
{
	ARRAY_FOR_EACH(thread, drain->threads)
		if ((*thread)->own_lane)
			visit((*thread)->own_lane, argument);
	ARRAY_FOR_EACH(process, drain->processes)
		ARRAY_FOR_EACH(stack, (*process)->stacks.all)
			if (stack->lane)
				visit(stack->lane, argument);
}

static void cut_lane(struct lane *lane, uint32_t unused)
{
	(void)unused;
	lane_cut(lane);
}

void drain_cut(struct drain *drain, bool extend)
{
	ARRAY_FOR_EACH(entry, drain->threads) {
		struct traced_thread *thread = *entry;
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no entry is NULL.
		uint64_t alive_until = thread->has_ended ? thread->last_seen : UINT64_MAX;
		thread_catch_up(thread, MIN(alive_until, drain->time), extend);
	}
	visit_lanes(drain, cut_lane, 0);
}

void drain_snapshot(struct drain *drain, struct trace_snapshot snapshot)
{
	drain_cut(drain, true);
	archive_snapshot(&drain->recording.lanes.archive, snapshot);
}

static void mute_hot_functions(struct drain *drain, uint64_t time)
{
	struct recording *recording = &drain->recording;
	ARRAY_FOR_EACH(function, recording->hot_functions) {
		sites_mute(&recording->lanes.sites, *function);
		visit_lanes(drain, lane_remove_function, *function);
		recording->lanes.sites.modules.catalog->functions.items[*function].muted =
			MAX(time, 1);
		writer_revise_function(&recording->lanes.archive.writer, *function);
	}
	recording->hot_functions.count = 0;
}

// The thread with the earliest event up to that time; or NULL.
static struct traced_thread *earliest(struct drain *drain, uint64_t until)
{
	struct traced_thread *found = NULL;
	uint64_t least = UINT64_MAX;
	for (size_t i = drain->busy.count; i-- > 0;) {
		uint64_t time = thread_next_time(drain->busy.items[i]);
		if (time > until) {
			drain->busy.items[i] = drain->busy.items[--drain->busy.count];
		} else if (time < least) {
			least = time;
			found = drain->busy.items[i];
		}
	}
	return found;
}

// A snapshot is taken when every thread has come to its time.
static void drain_until(struct drain *drain, uint64_t until)
{
	struct recording *recording = &drain->recording;
	bool has_stopped_short;
	do {
		drain->busy.count = 0;
		ARRAY_FOR_EACH(thread, drain->threads)
			ARRAY_ADD(drain->busy, *thread);
		struct traced_thread *thread;
		while (!recording->wanted_snapshot.reason && (thread = earliest(drain, until))) {
			thread_drain(thread, until, drain->busy.count == 1);
			sites_answer(&recording->lanes.sites);
			if (recording->hot_functions.count)
				mute_hot_functions(drain,
						   thread->lane ? thread->lane->time : until);
		}
		struct trace_snapshot snapshot = recording->wanted_snapshot;
		recording->wanted_snapshot.reason = NULL;
		has_stopped_short = snapshot.reason;
		if (has_stopped_short) {
			drain_until(drain, MIN(snapshot.time, until));
			drain_snapshot(drain, snapshot);
		}
	} while (has_stopped_short);
	drain->time = MAX(drain->time, until);
}

static void remove_thread(struct drain *drain, size_t index)
{
	struct traced_thread *thread = drain->threads.items[index];
	struct traced_process *process = thread->process;
	drain->by_ring[thread->ring - drain->recording.channel->rings] = NULL;
	drain->threads.items[index] = drain->threads.items[--drain->threads.count];
	thread_end(thread);
	if (!--process->thread_count)
		end_process(drain, process);
}

uint64_t drain_round(struct drain *drain)
{
	struct recording *recording = &drain->recording;
	// In this order, whatever came before an event that is taken has been seen.
	uint64_t now = clock_now(&recording->clock), taken = 0;
	adopt_new_rings(drain);
	ARRAY_FOR_EACH(thread, drain->threads) {
		thread_look(*thread);
		taken += (*thread)->head - (*thread)->cursor;
	}
	recording->horizon = clock_now(&recording->clock) + MOST_CLOCK_SKEW;
	switches_read(&drain->switches, now + recording->clock.monotonic_start, take_switch, drain);
	sites_answer(&recording->lanes.sites);

	drain_until(drain, now);
	for (size_t i = drain->threads.count; i-- > 0;) {
		struct traced_thread *thread = drain->threads.items[i];
		if (thread->has_ended && thread->cursor == thread->head)
			remove_thread(drain, i);
		else if (!thread->has_ended)
			thread_catch_up(thread, now, false);
	}
	recording->lanes.sites.modules.catalog->run.lost_events =
		recording->lost_events + recording->channel->lost_events;
	return taken;
}

// /proc/PID/task/TID/stat starts "TID (NAME) STATE".
static void check_thread(struct traced_thread *thread, uint64_t now)
{
	char path[64], status[128] = "";
	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", thread->pid, thread->tid);
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char *name =
		fd >= 0 && read(fd, status, sizeof(status) - 1) > 0 ? strchr(status, '(') : NULL;
	char *end = name ? strrchr(name, ')') : NULL;
	thread->has_ended =
		end ? end[1] && end[2] == 'Z'
		    : syscall(SYS_tgkill, thread->pid, thread->tid, 0) != 0 && errno == ESRCH;
	if (thread->has_ended)
		return;
	thread->last_seen = MAX(thread->last_seen, now);
	if (end) {
		*end = 0;
		thread_rename(thread, name + 1);
	}
}

void drain_check_threads(struct drain *drain, bool all)
{
	size_t count = drain->threads.count;
	for (size_t left = all ? count
			       : MIN(count, THREADS_CHECKED_AT_ONCE + 2 * drain->new_threads);
	     left > 0; left--) {
		struct traced_thread *thread = drain->threads.items[drain->next_checked++ % count];
		if (!thread->has_ended && !thread->ring->is_foreign)
			check_thread(thread, drain->time);
	}
	drain->new_threads = 0;
}

bool drain_has_running_calls(const struct drain *drain)
{
	ARRAY_FOR_EACH(thread, drain->threads)
		if ((*thread)->lane && !(*thread)->has_ended)
			return true;
	return false;
}

void drain_end_threads(struct drain *drain)
{
	// Another processor's clock may be a little ahead.
	uint64_t time = drain->time;
	drain_until(drain, drain->recording.horizon);
	drain->time = time;
	while (drain->threads.count)
		remove_thread(drain, drain->threads.count - 1);
	troubles_report(drain->recording.channel, drain->recording.lanes.sites.modules.catalog);
}
