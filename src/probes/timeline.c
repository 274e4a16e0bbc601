#include "probes/timeline.h"

#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/layout.h"
#include "engine/linux/mapping_table.h"
#include "engine/selector.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/x86/builder.h"
#include "engine/x86/call_registers.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/trampolines.h"
#include "probes/timeline_code.h"
#include "recorder/producer.h"
#include "runtime/memory.h"
#include "runtime/text.h"

#include <string.h>
#include <ucontext.h>

// A function that floods the ring is among its last few events.
#define EVENTS_SEARCHED_FOR_MUTED 64

enum verdict {
	UNDECIDED,
	RECORDED,
	LEFT_OUT,
	MUTED, // Its code still records it.
};

struct traced_function {
	struct recorded_sites sites;
	uint8_t verdict;
};

static struct trace_channel *channel;
static struct traced_function *functions; // By scope.
static uint32_t modules[MAX_OBJECTS];	  // The first is that of generated code.
static uint32_t process;
static char command[COMMAND_SIZE];

// Generated code finds no room in this, and so leaves each event to timeline_record().
static struct ring full_ring;

void probe_start_timeline(char *const *arguments)
{
	if (!session->settings.is_tracing)
		return;
	channel = producer_attach(session->settings.trace_segment);
	if (!channel) {
		collector_warn(
			"this process cannot reach the memory of the trace, and is not traced");
		return;
	}
	functions = pages_map(MAX_SCOPES * sizeof(*functions));
	process = producer_new_process(channel);
	timeline_exit_site = producer_add_site(channel, &(struct site){ .kind = SITE_EXIT });
	for (size_t length = 0; *arguments && length + 1 < sizeof(command); arguments++) {
		text_format(command + length, sizeof(command) - length, length ? " %s" : "%s",
			    *arguments);
		length = strlen(command);
	}
}

void probe_object_mapped(uint32_t object, uint64_t start, uint64_t size, uint64_t offset,
			 uint64_t inode, const char *path)
{
	if (channel && object)
		modules[object] = producer_add_module(
			channel,
			(struct module){ start, start + size, offset, inode, .process = process },
			path);
}

static void append(const struct thread *thread, uint32_t tag, uint64_t value)
{
	if (thread->ring)
		producer_append(channel, thread->ring, tag, value);
	else if (tag >= FIRST_SITE)
		channel->lost_events++;
}

static void find_stack(const struct thread *thread, struct ring_owner *owner)
{
	uint64_t pointer = cpu_stack(&thread->cpu);
	const struct mapping *mapping = mapping_at(pointer - 1);
	owner->stack_low = mapping ? mapping->start : 0;
	owner->stack_high = mapping && mapping->end == STACK_TOP ? STACK_TOP : pointer + 1;
}

static void choose_ring(struct thread *thread)
{
	bool is_fast = thread->ring && producer_can_read_counter(channel, thread->ring);
	thread->slot->ring = (uint64_t)(is_fast ? thread->ring : &full_ring);
}

void probe_thread_started(struct thread *thread, uint32_t fork)
{
	if (!channel)
		return;
	process = fork ? producer_new_process(channel) : process;
	modules[0] = fork ? 0 : modules[0]; // A child has a perf map of its own.
	struct ring_owner owner = {
		.process = thread->is_profiled ? process : producer_new_process(channel),
		.fork = fork,
		.command = command,
	};
	if (fork && thread->ring) {
		owner.stack_low = thread->stack_low;
		owner.stack_high = thread->stack_high;
	} else {
		find_stack(thread, &owner);
	}
	thread->stack_low = owner.stack_low;
	thread->stack_high = owner.stack_high;
	thread->ring = producer_claim_ring(channel, &owner);
	choose_ring(thread);
}

void probe_clock_changed(struct thread *thread)
{
	if (!thread->ring)
		return;
	producer_check_counter(thread->ring);
	choose_ring(thread);
}

uint32_t probe_before_fork(const struct thread *thread)
{
	if (!channel)
		return 0;
	return thread->ring ? producer_announce_fork(channel, thread->ring) : ++channel->fork_count;
}

void probe_engine_busy(const struct thread *thread, bool is_busy)
{
	if (channel)
		append(thread, is_busy ? RECORD_TRANSLATING : RECORD_RESUME, 0);
}

static uint32_t add_site(const struct scope *scope, enum site_kind kind)
{
	uint32_t site =
		producer_add_site(channel, &(struct site){ scope->address, scope->perf_map_size,
							   modules[scope->object], .kind = kind });
	if (!site)
		fail("the trace has no room for another function");
	return site;
}

// The collector has judged the site.
static struct values_site values_of(uint32_t number)
{
	const struct site *site = channel_site(channel, number);
	return (struct values_site){ site->first_recipe ? number : 0, site->plain_words };
}

static void add_value_sites(const struct scope *scope, struct recorded_sites *sites)
{
	sites->arguments = values_of(sites->call);
	if (!channel_site(channel, sites->call)->has_result)
		return;
	uint32_t exit = add_site(scope, SITE_EXIT);
	if (producer_submit_site(channel, exit) && values_of(exit).number)
		sites->results = values_of(exit);
}

// Generated code is recorded if a perf map may name it, or a pattern may choose it.
static bool may_be_recorded(const struct scope *scope)
{
	if (scope->object) {
		struct code_address code = code_address_of(scope->address);
		return code.is_entry && !(code.flags & RANGE_UNTRACED) && modules[scope->object];
	}
	if (!scope->perf_map_size && !channel->chooses_functions)
		return false;
	if (!modules[0])
		modules[0] =
			producer_add_module(channel, (struct module){ .process = process }, "");
	return modules[0];
}

static enum verdict decide(const struct scope *scope, struct recorded_sites *sites)
{
	if (scope->kind != SCOPE_FUNCTION || !may_be_recorded(scope))
		return LEFT_OUT;
	sites->call = add_site(scope, SITE_ENTER);
	if (!producer_submit_site(channel, sites->call))
		return LEFT_OUT;
	sites->tail_call = add_site(scope, SITE_TAIL_ENTER);
	sites->mark = PLAIN_MARK;
	add_value_sites(scope, sites);
	return RECORDED;
}

static bool is_recorded(uint32_t scope)
{
	if (!channel)
		return false;
	struct traced_function *function = &functions[scope];
	function->verdict = function->verdict ?: decide(&session->scopes[scope], &function->sites);
	return function->verdict == RECORDED;
}

int64_t timeline_mark(uint32_t scope)
{
	return is_recorded(scope) ? functions[scope].sites.mark : 0;
}

static bool makes_context(uint32_t number)
{
	const struct scope *scope = &session->scopes[number];
	return channel && !scope_is_hidden(scope) &&
	       code_address_of(scope->address).flags & RANGE_MAKES_CONTEXT;
}

bool probe_needs_frame(uint32_t scope)
{
	return is_recorded(scope) || makes_context(scope);
}

void probe_emit_entry(uint32_t context)
{
	uint32_t scope = context_scope(context);
	if (makes_context(scope))
		timeline_emit_context();
	if (is_recorded(scope))
		timeline_emit_entry(&functions[scope].sites);
}

void probe_emit_exit(uint32_t context)
{
	if (is_recorded(context_scope(context)))
		timeline_emit_exit(&functions[context_scope(context)].sites);
}

static void append_value(void *ring, uint64_t number, uint32_t site_and_flags)
{
	producer_append_raw(channel, ring, untimed_event(RECORD_VALUE, number, site_and_flags));
}

static void append_values(const struct thread *thread, uint32_t site,
			  struct call_registers registers)
{
	if (site && thread->ring)
		producer_read_values(channel, site, &registers, selector_load, append_value,
				     thread->ring);
}

void timeline_record_values(struct thread *thread, uint32_t site, const uint64_t *words,
			    uint64_t stack_address)
{
	struct call_registers registers = { { [WORD_STACK] = stack_address } };
	for (unsigned i = 0; i < WORD_VECTORS; i++)
		registers.words[i] = words[i];
	cpu_read_vectors(&registers);
	append_values(thread, site, registers);
}

static void announce_stack(const struct thread *thread, const stack_t *stack)
{
	append(thread, RECORD_STACK_LOW, (uint64_t)stack->ss_sp);
	append(thread, RECORD_STACK_HIGH, (uint64_t)stack->ss_sp + stack->ss_size);
}

static void announce_context(const struct thread *thread, uint64_t context)
{
	stack_t stack;
	if (!guest_read(&stack, context + offsetof(ucontext_t, uc_stack), sizeof(stack)))
		announce_stack(thread, &stack);
}

static bool lies_on(const struct frame *frame, const stack_t *stack)
{
	return frame->stack - (uint64_t)stack->ss_sp < stack->ss_size;
}

// The root is a signal handler's, or the first frame on a stack that the program has switched to.
static void announce_root(const struct thread *thread, const struct frame *root)
{
	const stack_t *alternate = &thread->alternate_stack;
	if (root == slot_frames(thread->slot))
		append(thread, RECORD_NEW_STACK, root->stack + sizeof(uint64_t));
	else if (lies_on(root, alternate) && !lies_on(root - 1, alternate))
		announce_stack(thread, alternate);
}

void probe_function_entered(const struct thread *thread)
{
	const struct arc *arc = frame_row(frames_top(thread));
	if (!thread->slot->ring || thread->pc != session->scopes[arc->callee].address)
		return;
	if (!arc->caller)
		announce_root(thread, frames_top(thread));
	if (makes_context(arc->callee))
		announce_context(thread, cpu_call_argument(&thread->cpu, 0));
	if (!is_recorded(arc->callee))
		return;
	const struct recorded_sites *sites = &functions[arc->callee].sites;
	append_values(thread, sites->arguments.number, cpu_call_registers(&thread->cpu));
	append(thread, arc->caller && !arc->return_address ? sites->tail_call : sites->call,
	       cpu_stack(&thread->cpu));
}

// The frames have results only if the thread has returned from the first, and did not jump out.
static void append_results(const struct thread *thread, const struct frame *frames, size_t count)
{
	if (thread->pc != frame_row(frames)->return_address ||
	    cpu_stack(&thread->cpu) != frames->stack + sizeof(uint64_t))
		return;
	for (const struct frame *frame = frames;
	     frame < frames + count && frame->stack == frames->stack; frame++)
		if (frame->start > PLAIN_MARK)
			append_values(thread, (uint32_t)frame->start,
				      cpu_call_registers(&thread->cpu));
}

// An exit also ends all that lies under it on its stack. A signal handler may have its own.
void probe_frames_left(const struct thread *thread, const struct frame *frames, size_t count)
{
	bool has_recorded = false;
	for (size_t i = count; channel && i--;) {
		has_recorded |= frames[i].start != 0;
		if (has_recorded && (!i || !frame_row(&frames[i])->caller)) {
			append_results(thread, frames + i, count - i);
			append(thread, timeline_exit_site, frames[i].stack);
			has_recorded = false;
		}
	}
}

void probe_stack_moved(void)
{
	static bool has_warned;
	if (channel && !has_warned)
		collector_warn(
			"the program moves its stacks, as Go does; the calls that are open at a "
			"move end there in the trace, and their callees go on another track");
	has_warned = true;
}

static bool is_muted(uint32_t site)
{
	return site >= FIRST_SITE && channel_site(channel, site)->key & SITE_MUTED;
}

static bool has_muted_event(const struct ring *ring)
{
	const struct raw_event *event = ring->next;
	for (int i = 0; i < EVENTS_SEARCHED_FOR_MUTED && event-- > ring->events; i++)
		if (is_muted(event->tag))
			return true;
	return false;
}

void timeline_record(struct thread *thread, uint32_t tag, uint64_t stack_address,
		     uint64_t first_argument)
{
	if (tag == RECORD_STACK_LOW) {
		announce_context(thread, first_argument);
		return;
	}
	const struct ring *ring = thread->ring;
	if (ring && ring->next >= ring->limit && has_muted_event(ring))
		thread->slot->attention |= ATTENTION_MUTED;
	append(thread, tag, stack_address);
}

void probe_drop_muted(void)
{
	bool any = false;
	struct traced_function *end = functions + session->count.scopes;
	for (struct traced_function *function = functions; function < end; function++) {
		if (function->verdict == RECORDED &&
		    (is_muted(function->sites.call) || is_muted(function->sites.tail_call))) {
			function->verdict = MUTED;
			any = true;
		}
	}
	for (uint32_t i = 1; any && i < session->count.fragments; i++)
		if (functions[context_scope(session->fragments[i].context)].verdict == MUTED)
			cache_kill(i);
	for (struct traced_function *function = functions; any && function < end; function++)
		if (function->verdict == MUTED)
			function->verdict = LEFT_OUT;
}
