#include "recorder/producer.h"

#include "runtime/lock.h"
#include "runtime/memory.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

// Beyond the limit there is room for the records that explain a stop.
#define SPARE_EVENTS 4
#define FIRST_PREPARED (PAGE_SIZE / EVENT_SIZE)
#define MOST_PREPARED_AT_ONCE (RING_EVENTS / 128)

// The collector is woken at least once in so many events, if it has fallen that far behind.
#define WAKING_EVENTS (RING_EVENTS / 8)

// A full ring is used again when it has this much room, so that stops are few.
#define RESUMING_EVENTS (RING_EVENTS / 8)

#define RING_CLAIM_ATTEMPTS 200

static const struct timespec patience = { .tv_nsec = 10000000 };

static bool open_up(const void *start, size_t size)
{
	uint64_t first = align_down((uint64_t)start, PAGE_SIZE);
	return SYSCALL(mprotect, first, (uint64_t)start + size - first, PROT_READ | PROT_WRITE) ==
	       0;
}

struct trace_channel *producer_attach(int segment)
{
	long address = SYSCALL(shmat, segment, NULL, 0);
	if (syscall_failed(address))
		return NULL;
	struct trace_channel *channel = (struct trace_channel *)address;
	if (channel->version != TRACE_CHANNEL_VERSION) {
		SYSCALL(shmdt, channel);
		return NULL;
	}
	size_t size = channel_size(channel->site_capacity, channel->ring_capacity);
	SYSCALL(madvise, channel, size, MADV_DONTDUMP);
	SYSCALL(mprotect, address + CHANNEL_MODULES, size - CHANNEL_MODULES, PROT_NONE);
	open_up(channel_site(channel, 0), sizeof(struct site));
	return channel;
}

bool producer_is_abandoned(const struct trace_channel *channel)
{
	return channel->collector_life & FUTEX_OWNER_DIED;
}

static void wake_collector(struct trace_channel *channel)
{
	channel->doorbell++;
	futex_wake_all(&channel->doorbell);
}

uint32_t producer_new_process(struct trace_channel *channel)
{
	return ++channel->process_count;
}

void producer_check_counter(struct ring *ring)
{
	int setting = PR_TSC_ENABLE;
	SYSCALL(prctl, PR_GET_TSC, &setting);
	ring->is_counter_off = setting != PR_TSC_ENABLE;
}

static uint64_t read_forbidden_counter(void)
{
	SYSCALL(prctl, PR_SET_TSC, PR_TSC_ENABLE);
	uint64_t now = __builtin_ia32_rdtsc();
	SYSCALL(prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
	return now;
}

uint64_t producer_now(const struct trace_channel *channel, const struct ring *ring)
{
	if (!channel->uses_system_clock)
		return ring->is_counter_off ? read_forbidden_counter() : __builtin_ia32_rdtsc();
	struct timespec now = { 0 };
	SYSCALL(clock_gettime, CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ul + now.tv_nsec;
}

static struct ring *take_free_ring(struct trace_channel *channel)
{
	for (uint32_t i = 0; i < channel->ring_capacity; i++) {
		struct ring *ring = &channel->rings[i];
		uint32_t expected = RING_FREE;
		if (ring->state != RING_FREE ||
		    !atomic_compare_exchange_strong(&ring->state, &expected, RING_CLAIMED))
			continue;
		for (uint32_t count = channel->ring_count;
		     count <= i &&
		     !atomic_compare_exchange_weak(&channel->ring_count, &count, i + 1);)
			;
		return ring;
	}
	return NULL;
}

static bool is_in_other_namespace(const struct trace_channel *channel)
{
	struct stat status = { 0 };
	return SYSCALL(stat, "/proc/self/ns/pid", &status) == 0
		       ? status.st_ino != channel->pid_namespace
		       : channel->pid_namespace != 0;
}

struct ring *producer_claim_ring(struct trace_channel *channel, const struct ring_owner *owner)
{
	struct ring *ring = take_free_ring(channel);
	// The collector may not have noticed yet which threads have ended.
	for (int attempt = 0;
	     !ring && attempt < RING_CLAIM_ATTEMPTS && !producer_is_abandoned(channel); attempt++) {
		wake_collector(channel);
		SYSCALL(nanosleep, &patience);
		ring = take_free_ring(channel);
	}
	if (!ring)
		return NULL;
	struct raw_event *events = channel_events(channel, ring - channel->rings);
	if (!open_up(events, RING_BYTES)) {
		ring->state = RING_FREE;
		return NULL;
	}
	ring->next = ring->limit = ring->events = events;
	ring->prepared = 0;
	ring->laps = 0;
	ring->dropped = 0;
	ring->drained = 0;
	ring->is_waiting = false;
	ring->is_dropping = false;
	ring->pid = (int32_t)SYSCALL(getpid);
	ring->tid = (int32_t)SYSCALL(gettid);
	ring->is_foreign = is_in_other_namespace(channel);
	ring->process = owner->process;
	ring->fork = owner->fork;
	producer_check_counter(ring);
	ring->claimed_at = producer_now(channel, ring);
	ring->stack_low = owner->stack_low;
	ring->stack_high = owner->stack_high;
	SYSCALL(prctl, PR_GET_NAME, ring->name);
	size_t length = 0;
	for (; length < COMMAND_SIZE - 1 && owner->command[length]; length++)
		ring->command[length] = owner->command[length];
	ring->command[length] = 0;
	ring->state = RING_ACTIVE;
	return ring;
}

static uint64_t index_of_next(const struct ring *ring)
{
	return ring->next - ring->events;
}

static uint64_t unread_events(const struct ring *ring)
{
	return ring->laps / 2 * RING_EVENTS + index_of_next(ring) - ring->drained;
}

static void wrap_around(struct ring *ring)
{
	if (index_of_next(ring) < RING_EVENTS)
		return;
	ring->limit = ring->events;
	ring->laps++;
	ring->next = ring->events;
	ring->laps++;
}

static void put(struct ring *ring, struct raw_event event)
{
	wrap_around(ring);
	struct raw_event *slot = ring->next;
	*slot = event;
	atomic_store_explicit(&ring->next, slot + 1, memory_order_release);
}

static void put_timed(const struct trace_channel *channel, struct ring *ring, uint32_t tag,
		      uint64_t value)
{
	uint64_t now = producer_now(channel, ring);
	put(ring, (struct raw_event){ value, now >> 32, now, tag });
}

static bool has_room_to_resume(const struct ring *ring)
{
	return unread_events(ring) <= RING_EVENTS - RESUMING_EVENTS;
}

static bool wait_for_room(struct trace_channel *channel, struct ring *ring)
{
	put_timed(channel, ring, RECORD_WAITING, 0);
	for (ring->is_waiting = true; !has_room_to_resume(ring); ring->is_waiting = true) {
		if (producer_is_abandoned(channel))
			return false;
		wake_collector(channel);
		futex_wait(&ring->is_waiting, true, &patience);
	}
	ring->is_waiting = false;
	put_timed(channel, ring, RECORD_RESUME, 0);
	return true;
}

// Page faults would be booked on whichever calls met them.
static void prepare_memory(struct trace_channel *channel, struct ring *ring)
{
	uint64_t count = MIN(MAX(ring->prepared, FIRST_PREPARED), MOST_PREPARED_AT_ONCE);
	bool is_noticeable = count > FIRST_PREPARED;
	if (is_noticeable)
		put_timed(channel, ring, RECORD_WAITING, 0);
	SYSCALL(madvise, ring->events + ring->prepared, count * EVENT_SIZE, MADV_POPULATE_WRITE);
	ring->prepared += count;
	if (is_noticeable)
		put_timed(channel, ring, RECORD_RESUME, 0);
}

bool producer_drop_quickly(struct ring *ring)
{
	if (!ring->is_dropping || has_room_to_resume(ring))
		return false;
	ring->dropped++;
	return true;
}

static bool overcome_fullness(struct trace_channel *channel, struct ring *ring)
{
	if (ring->is_dropping) {
		if (producer_drop_quickly(ring))
			return false;
		ring->is_dropping = false;
		put_timed(channel, ring, RECORD_RESUME, 0);
	}
	if (unread_events(ring) < RING_EVENTS - 2 * SPARE_EVENTS)
		return true;
	if (producer_is_abandoned(channel))
		return false;
	if (!channel->drops_when_full)
		return wait_for_room(channel, ring);
	put_timed(channel, ring, RECORD_DROPPING, 0);
	ring->is_dropping = true;
	ring->dropped++;
	wake_collector(channel);
	return false;
}

// Call it when `next` has reached `limit`. It may wait for the collector. On false, there is still
// no room, and the event has been counted as dropped.
static bool make_room(struct trace_channel *channel, struct ring *ring)
{
	if (!overcome_fullness(channel, ring))
		return false;
	if (ring->prepared < RING_EVENTS && index_of_next(ring) + SPARE_EVENTS >= ring->prepared)
		prepare_memory(channel, ring);
	wrap_around(ring);
	uint64_t unread = unread_events(ring);
	if (unread >= WAKING_EVENTS)
		wake_collector(channel);
	uint64_t end = ring->prepared - (ring->prepared < RING_EVENTS ? SPARE_EVENTS : 0);
	uint64_t room = MIN(RING_EVENTS - SPARE_EVENTS - unread, WAKING_EVENTS);
	ring->limit = ring->events + MIN(index_of_next(ring) + room, end);
	return true;
}

void producer_append_raw(struct trace_channel *channel, struct ring *ring, struct raw_event event)
{
	if (ring->next < ring->limit || make_room(channel, ring))
		put(ring, event);
}

void producer_append(struct trace_channel *channel, struct ring *ring, uint32_t tag, uint64_t value)
{
	if (ring->next < ring->limit || make_room(channel, ring))
		put_timed(channel, ring, tag, value);
}

void producer_read_values(struct trace_channel *channel, uint32_t site,
			  const struct call_registers *registers, value_loader *load,
			  value_appender *append, void *context)
{
	for (uint32_t i = channel_site(channel, site)->first_recipe;
	     i < MOST_RECIPES && channel->recipes[i].form != FORM_END; i++) {
		const struct value_recipe *recipe = &channel->recipes[i];
		struct raw_value value;
		value_read(recipe, registers, load, &value);
		for (size_t at = 0; recipe_is_text(recipe) && at < value.number;
		     at += VALUE_PIECE_SIZE) {
			uint64_t piece;
			__builtin_memcpy(&piece, value.text + at, sizeof(piece));
			append(context, piece, site | VALUE_IS_PIECE);
		}
		append(context, value.number, site | (value.is_readable ? 0 : VALUE_IS_UNREADABLE));
	}
}

uint32_t producer_announce_fork(struct trace_channel *channel, struct ring *ring)
{
	uint32_t fork = ++channel->fork_count;
	producer_append(channel, ring, RECORD_FORK, fork);
	return fork;
}

// Returns the first of so many new numbers; or 0, if they would pass the limit.
static uint32_t take_numbers(_Atomic uint32_t *used, uint32_t count, uint32_t limit)
{
	uint32_t first = *used;
	do
		if (count > limit - first)
			return 0;
	while (!atomic_compare_exchange_weak(used, &first, first + count));
	return first;
}

uint32_t producer_add_module(struct trace_channel *channel, struct module mapping, const char *path)
{
	uint32_t size = 1;
	while (path[size - 1])
		size++;
	mapping.path = take_numbers(&channel->module_text_size, size, MODULE_TEXT_BYTES);
	uint32_t number = mapping.path ? take_numbers(&channel->module_count, 1, MOST_MODULES) : 0;
	struct module *module = channel_module(channel, number);
	char *text = channel_module_text(channel, mapping.path);
	if (!number || !open_up(module, sizeof(*module)) || !open_up(text, size))
		return 0;
	for (uint32_t i = 0; i < size; i++)
		text[i] = path[i];
	mapping.pid = (int32_t)SYSCALL(getpid);
	mapping.state = MODULE_UNUSED;
	*module = mapping;
	module->state = MODULE_ADDED;
	while (module->state == MODULE_ADDED && !producer_is_abandoned(channel)) {
		wake_collector(channel);
		futex_wait(&module->state, MODULE_ADDED, &patience);
	}
	return number;
}

uint32_t producer_add_site(struct trace_channel *channel, const struct site *site)
{
	static _Atomic uint32_t open_sites; // In this process.
	uint32_t number = take_numbers(&channel->site_count, 1, channel->site_capacity);
	if (number >= open_sites) {
		uint32_t count = align_up(number + 1, LEAST_SITE_CAPACITY);
		if (!open_up(channel_site(channel, 0), count * sizeof(*site)))
			return 0;
		open_sites = count;
	}
	if (number)
		*channel_site(channel, number) = *site;
	return number;
}

bool producer_submit_site(struct trace_channel *channel, uint32_t site)
{
	bool has_asked = false;
	while (channel->chooses_functions && !producer_is_abandoned(channel)) {
		uint32_t asked = 0;
		has_asked = has_asked ||
			    atomic_compare_exchange_strong(&channel->asked_site, &asked, site);
		asked = has_asked ? site : asked;
		if (has_asked && channel->asked_site != site)
			break;
		wake_collector(channel);
		futex_wait(&channel->asked_site, asked, &patience);
	}
	return !(channel_site(channel, site)->key & SITE_MUTED);
}
