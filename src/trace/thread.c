#include "trace/thread.h"

#include "runtime/lock.h"
#include "trace/burst.h"

#include <string.h>
#include <sys/mman.h>

#define SLICE_EVENTS 2048
#define HEAD_ATTEMPTS 100
#define CACHE_LINE_SIZE 64

// The next thread may have the memory of so many events.
#define KEPT_EVENTS 4096

struct traced_thread *thread_new(struct recording *recording, struct traced_process *process,
				 struct ring *ring)
{
	struct traced_thread *thread = allocate(1, sizeof(*thread));
	uint64_t began = clock_time(&recording->clock, ring->claimed_at);
	*thread = (struct traced_thread){
		recording,
		process,
		ring,
		channel_events(recording->channel, ring - recording->channel->rings),
		.pid = ring->pid,
		.tid = ring->tid,
		.fork = ring->fork,
		.began = began,
		.last_seen = began,
		.history = archive_new_history(&recording->lanes.archive),
		.own_stack = { ring->stack_low, ring->stack_high },
	};
	memcpy(thread->name, ring->name, THREAD_NAME_SIZE);
	return thread;
}

static void leave_lane(struct traced_thread *thread)
{
	if (thread->lane)
		thread->lane->runner = NULL;
	thread->lane = NULL;
	thread->around = (struct address_range){ 0 };
}

void thread_end_lane(struct lane *lane)
{
	if (lane->runner)
		leave_lane(lane->runner);
	lane_end(lane);
}

void thread_end(struct traced_thread *thread)
{
	thread_catch_up(thread, thread->last_seen, true);
	leave_lane(thread);
	if (thread->own_lane)
		lane_end(thread->own_lane);
	stacks_remove(&thread->process->stacks, thread->own_stack);
	archive_release_history(&thread->recording->lanes.archive, thread->history);
	if (thread->has_ended) {
		if (thread->cursor > KEPT_EVENTS)
			madvise((void *)thread->events, RING_BYTES, MADV_REMOVE);
		thread->ring->state = RING_FREE;
	}
	free(thread->waits.items);
	text_stack_free(&thread->texts);
	value_stack_free(&thread->values);
	free(thread);
}

void thread_rename(struct traced_thread *thread, const char *name)
{
	if (strcmp(thread->name, name) == 0)
		return;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	if (!thread->own_lane)
		return;
	struct catalog *catalog = thread->recording->lanes.sites.modules.catalog;
	struct trace_track *track = &catalog->tracks.items[thread->own_lane->track];
	free(track->name);
	track->name = format_text("%s", thread->name);
}

// How many events the thread has appended by now.
static uint64_t present_head(const struct traced_thread *thread)
{
	const struct ring *ring = thread->ring;
	for (int attempt = 0; attempt < HEAD_ATTEMPTS; attempt++) {
		uint64_t laps = ring->laps, index = ring->next - ring->events;
		uint64_t head = laps / 2 * RING_EVENTS + (laps % 2 ? RING_EVENTS : index);
		// The program can scribble on all of this.
		if (ring->laps == laps && head - thread->cursor <= RING_EVENTS)
			return head;
	}
	return thread->head;
}

void thread_look(struct traced_thread *thread)
{
	uint64_t dropped = thread->ring->dropped;
	thread->recording->lost_events += dropped - thread->dropped;
	thread->dropped = dropped;
	thread->head = present_head(thread);
}

// A time that has not come yet is of a broken clock, and would hold up the ring.
static uint64_t time_of(const struct recording *recording, const struct raw_event *event)
{
	uint64_t time = clock_event_time(&recording->clock, event);
	return time > recording->horizon ? 0 : time;
}

uint64_t thread_next_time(const struct traced_thread *thread)
{
	const struct raw_event *event = &thread->events[thread->cursor % RING_EVENTS];
	if (thread->cursor == thread->head)
		return UINT64_MAX;
	return record_has_time(event->tag) ? time_of(thread->recording, event) : 0;
}

static uint64_t next_wait(const struct traced_thread *thread)
{
	return thread->first_wait < thread->waits.count
		       ? thread->waits.items[thread->first_wait].start
		       : UINT64_MAX;
}

// A wait that has not ended by that time stays, unless `is_running`.
static void book_waits(struct traced_thread *thread, uint64_t time, bool is_running)
{
	for (; next_wait(thread) < time; thread->first_wait++) {
		const struct wait *wait = &thread->waits.items[thread->first_wait];
		if (thread->lane && !thread->overhead_depth) {
			lane_advance(thread->lane, wait->start);
			lane_pause(thread->lane, wait->kind, MIN(wait->end, time));
		}
		if (wait->end > time && !is_running)
			break;
	}
	if (thread->first_wait > thread->waits.count / 2) {
		thread->waits.count -= thread->first_wait;
		memmove(thread->waits.items, thread->waits.items + thread->first_wait,
			thread->waits.count * sizeof(struct wait));
		thread->first_wait = 0;
	}
}

static void book_overhead(struct traced_thread *thread, uint64_t time)
{
	if (thread->lane && thread->overhead_depth)
		lane_pause(thread->lane, thread->overhead, time);
}

void thread_catch_up(struct traced_thread *thread, uint64_t time, bool extend)
{
	time = MIN(time, thread_next_time(thread));
	// A wait that goes on is booked in one piece, later.
	if (!extend && thread->first_wait < thread->waits.count) {
		const struct wait *last = &thread->waits.items[thread->waits.count - 1];
		time = last->end > time ? MIN(time, last->start) : time;
	}
	book_waits(thread, time, false);
	if (extend && thread->lane && thread->lane->frames.count) {
		book_overhead(thread, time);
		lane_advance(thread->lane, time);
	}
	if (thread->lane)
		lane_cut_if_full(thread->lane);
}

static struct lane *new_lane(struct traced_thread *thread, uint32_t fiber, uint64_t time)
{
	struct recording *recording = thread->recording;
	struct trace_track track = { thread->pid, thread->tid, fiber,
				     .name = format_text("%s", thread->name),
				     .command = format_text("%s", thread->process->command) };
	struct lane *lane = lane_new(&recording->lanes, thread->history, track, time);
	const struct kept_fork *fork = &recording->forks[thread->fork % KEPT_FORKS];
	if (thread->fork && fork->number == thread->fork)
		lane_inherit(lane, &fork->frames);
	thread->fork = 0;
	return lane;
}

static void change_stacks(struct traced_thread *thread, uint64_t stack_address, uint64_t time)
{
	struct traced_process *process = thread->process;
	struct address_range around;
	struct fiber_stack *stack =
		stacks_find(&process->stacks, thread->own_stack, stack_address, &around);
	struct lane **kept = stack ? &stack->lane : &thread->own_lane;
	struct lane *lane =
		*kept ?: (*kept = new_lane(thread, stack ? ++process->fiber_count : 0, time));
	if (lane != thread->lane) {
		if (thread->lane)
			lane_advance(thread->lane, time);
		leave_lane(thread);
		if (lane->runner)
			leave_lane(lane->runner);
		lane_pause(lane, PAUSE_SUSPENDED, time);
		lane_cut_if_full(lane);
		lane->runner = thread;
		thread->lane = lane;
	}
	thread->around = around;
}

static void take_named_record(struct traced_thread *thread, enum record_tag tag,
			      uint64_t stack_address)
{
	const char *text = text_stack_pop(&thread->texts);
	if (!text)
		thread->recording->lost_events++;
	else if (tag == RECORD_MARK)
		lane_mark(thread->lane, text, stack_address);
	else
		lane_begin_block(
			thread->lane, tag == RECORD_BEGIN ? FRAME_BLOCK : FRAME_SCOPED_BLOCK,
			sites_block_function(&thread->recording->lanes.sites, text), stack_address);
}

static void keep_fork(struct traced_thread *thread, uint32_t number)
{
	struct kept_fork *fork = &thread->recording->forks[number % KEPT_FORKS];
	fork->number = number;
	fork->frames.count = 0;
	for (size_t i = 0; thread->lane && i < thread->lane->frames.count; i++)
		ARRAY_ADD(fork->frames, thread->lane->frames.items[i]);
}

// Only a stack that lies among the thread's own open calls could be mistaken for theirs.
static void take_new_stack(struct traced_thread *thread, uint64_t high)
{
	if (!thread->own_lane || high > thread->own_stack.high)
		return;
	ARRAY_FOR_EACH(frame, thread->own_lane->frames) {
		uint64_t floor = frame->stack_address + STACK_SLACK;
		if (frame->stack_address < high && floor < high) {
			stacks_declare_local(&thread->process->stacks, floor, high);
			thread->around = (struct address_range){ 0 };
			return;
		}
	}
}

static void begin_overhead(struct traced_thread *thread, enum pause_kind kind)
{
	thread->overhead = kind;
	thread->overhead_depth++;
	if (kind == PAUSE_DROPPED)
		thread->texts.size = thread->values.records.count = 0;
}

static void take_record(struct traced_thread *thread, const struct raw_event *event, uint64_t time)
{
	struct recording *recording = thread->recording;
	switch (event->tag) {
	case RECORD_BLOCK:
	case RECORD_BEGIN:
	case RECORD_MARK:
		take_named_record(thread, event->tag, event->value);
		break;
	case RECORD_BLOCK_END:
	case RECORD_END:
		lane_end_block(thread->lane,
			       event->tag == RECORD_END ? FRAME_BLOCK : FRAME_SCOPED_BLOCK,
			       event->value);
		break;
	case RECORD_SNAPSHOT:
		if (archive_claim_snapshot(&recording->lanes.archive, 0))
			recording->wanted_snapshot =
				(struct trace_snapshot){ time,
							 format_text("everycall_snapshot()") };
		break;
	case RECORD_WAITING:
		begin_overhead(thread, thread->overhead_depth ? thread->overhead : PAUSE_RECORDER);
		break;
	case RECORD_TRANSLATING:
	case RECORD_DROPPING:
		begin_overhead(thread,
			       event->tag == RECORD_DROPPING ? PAUSE_DROPPED : PAUSE_TRANSLATING);
		break;
	case RECORD_RESUME:
		thread->overhead_depth -= thread->overhead_depth > 0;
		break;
	case RECORD_FORK:
		keep_fork(thread, event->value);
		break;
	case RECORD_STACK_LOW:
		thread->stack_low = event->value;
		break;
	case RECORD_STACK_HIGH:
		if (thread->stack_low)
			stacks_declare(&thread->process->stacks,
				       (struct address_range){ thread->stack_low, event->value });
		thread->stack_low = 0;
		thread->around = (struct address_range){ 0 };
		break;
	case RECORD_NEW_STACK:
		take_new_stack(thread, event->value);
		break;
	default:
		recording->lost_events++;
	}
}

static void take_entry_or_exit(struct traced_thread *thread, uint32_t site,
			       struct site_meaning meaning, uint64_t stack_address)
{
	struct lane *lane = thread->lane;
	uint32_t process = thread->process->number;
	if (meaning.action < ACTION_EXIT) {
		lane_enter(lane, site, stack_address,
			   value_stack_take_arguments(&thread->values,
						      &thread->recording->lanes.sites, process,
						      site));
		return;
	}
	// The translator has one site for all exits.
	value_stack_take_results(&thread->values, lane, process, stack_address, !meaning.function);
	lane_exit(lane, &meaning, stack_address);
}

static inline bool is_around(const struct traced_thread *thread, uint64_t stack_address)
{
	return stack_address - thread->around.low < thread->around.high - thread->around.low;
}

// Takes any event. Returns false, with the event untouched, if the slice must end before it.
static bool take_event(struct traced_thread *thread, const struct raw_event *event, uint64_t until,
		       bool may_change_stacks)
{
	if (!record_has_time(event->tag)) {
		if (event->tag == RECORD_TEXT)
			text_stack_push(&thread->texts, event);
		else
			value_stack_push(&thread->values, event);
		return true;
	}
	uint64_t time = time_of(thread->recording, event);
	const struct site_meaning *meaning =
		sites_judge(&thread->recording->lanes.sites, event->tag);
	if (meaning && meaning->action == ACTION_IGNORE)
		return true;
	uint64_t stack_address = event->value + (meaning ? meaning->frame_size : 0);
	bool is_on_stack = meaning || (event->tag >= RECORD_BLOCK && event->tag <= RECORD_MARK);
	bool changes_stacks = is_on_stack && !is_around(thread, stack_address);
	if (time > until || (changes_stacks && !may_change_stacks))
		return false;

	if (next_wait(thread) < time)
		book_waits(thread, time, true);
	book_overhead(thread, time);
	if (is_on_stack)
		thread->overhead_depth = 0;
	if (changes_stacks)
		change_stacks(thread, stack_address, time);
	if (thread->lane)
		lane_advance(thread->lane, time);
	if (meaning)
		take_entry_or_exit(thread, event->tag, *meaning, stack_address);
	else
		take_record(thread, event, time);
	return true;
}

static inline bool needs_attention(const struct recording *recording)
{
	return recording->wanted_snapshot.reason || recording->hot_functions.count;
}

// Reading leaves these lines shared with the program's processor, and its prefetch does not make a
// shared line its own. Where the two have no cache in common, each line would stall the next lap.
static void evict(const struct raw_event *first, const struct raw_event *end)
{
	for (const struct raw_event *event = first; event < end;
	     event += CACHE_LINE_SIZE / EVENT_SIZE)
		__asm__ volatile("clflushopt %0" : : "m"(*event));
}

void thread_drain(struct traced_thread *thread, uint64_t until, bool is_alone)
{
	uint64_t index = thread->cursor % RING_EVENTS;
	const struct raw_event *first = thread->events + index, *event = first;
	const struct raw_event *end =
		first + MIN(MIN(thread->head - thread->cursor, RING_EVENTS - index), SLICE_EVENTS);
	while (event < end && !needs_attention(thread->recording) &&
	       take_event(thread, event, until, is_alone || event == first)) {
		event++;
		if (!thread->lane)
			continue;
		if (!thread->overhead_depth && !needs_attention(thread->recording))
			event = burst_take(thread, MIN(until, next_wait(thread)), event, end);
		lane_cut_if_full(thread->lane);
	}
	if (thread->recording->has_clflushopt)
		evict(first, event);
	thread->cursor += event - first;

	struct ring *ring = thread->ring;
	ring->drained = thread->cursor;
	// The ring has filled since the last look. A thread that is woken too soon finds no room.
	if (ring->is_waiting && present_head(thread) - thread->cursor <= RING_EVENTS / 2) {
		ring->is_waiting = false;
		futex_wake_all(&ring->is_waiting);
	}
}
