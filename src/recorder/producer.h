// The traced process's side of the channel, for the recorder and the translator alike.
//
// It needs no C library and no thread-local storage, and takes no lock. A ring belongs to one
// thread, and no signal handler may use it while one of these functions does.
#pragma once

#include "channel/trace.h"
#include "runtime/value.h"

// NULL if the segment is gone, or is not of this version.
struct trace_channel *producer_attach(int segment);

// A number for the `process` of rings. A forked child needs a new one.
uint32_t producer_new_process(struct trace_channel *channel);

struct ring_owner {
	uint32_t process;
	uint32_t fork;			// From producer_announce_fork(), in the child; or 0.
	uint64_t stack_low, stack_high; // Other stacks are fibers.
	const char *command;
};

// For the calling thread, until it ends. NULL if there is none left. A forked child must leave its
// parent's rings alone.
struct ring *producer_claim_ring(struct trace_channel *channel, const struct ring_owner *owner);

// Call it when the thread has used PR_SET_TSC.
void producer_check_counter(struct ring *ring);

// Whether the thread's events may take their times straight from the time stamp counter.
static inline bool producer_can_read_counter(const struct trace_channel *channel,
					     const struct ring *ring)
{
	return !channel->uses_system_clock && !ring->is_counter_off;
}

uint64_t producer_now(const struct trace_channel *channel, const struct ring *ring);

// Appends an event with the present time. If the ring is full, it waits for the collector or counts
// the event as dropped.
void producer_append(struct trace_channel *channel, struct ring *ring, uint32_t tag,
		     uint64_t value);

// Call it before fork, so that the child can inherit the open calls.
uint32_t producer_announce_fork(struct trace_channel *channel, struct ring *ring);

// These return 0 if there is no room. The first waits until the collector has read the file.
// Nothing is said when a module goes: its sites are just not used again.
uint32_t producer_add_module(struct trace_channel *channel, struct module mapping,
			     const char *path);
uint32_t producer_add_site(struct trace_channel *channel, const struct site *site);

// Appends an event as it is.
void producer_append_raw(struct trace_channel *channel, struct ring *ring, struct raw_event event);

// Follows the site's recipes, and gives each RECORD_VALUE to `append`. This one is safe against
// signals if those two functions are.
typedef void value_appender(void *context, uint64_t number, uint32_t site_and_flags);
void producer_read_values(struct trace_channel *channel, uint32_t site,
			  const struct call_registers *registers, value_loader *load,
			  value_appender *append, void *context);

// Counts an event as dropped, if that is all there is to do. This one is safe against signals.
bool producer_drop_quickly(struct ring *ring);

bool producer_is_abandoned(const struct trace_channel *channel); // The collector has ended.

// If any option names functions, waits until the collector has judged the site and given it its
// recipes. Returns whether --only and --skip let it be recorded.
bool producer_submit_site(struct trace_channel *channel, uint32_t site);
