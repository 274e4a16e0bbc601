#include "engine/collection.h"

#include "engine/callbacks.h"
#include "engine/collector.h"
#include "engine/guest_memory.h"
#include "engine/heap_probe.h"
#include "engine/mode.h"
#include "engine/simulation_probe.h"
#include "engine/stack/frames.h"
#include "engine/world.h"
#include "engine/x86/client_request.h"
#include "runtime/memory.h"

#include <errno.h>
#include <limits.h>

// In a handler's root frame: the code that it interrupted was in a toggled region.
#define KEY_WAS_TOGGLED (1ul << 45)

enum client_request {
	RUNNING_ON_VALGRIND = 0x1001,
	DUMP_STATS = 0x43540000,
	ZERO_STATS,
	TOGGLE_COLLECT,
	DUMP_STATS_AT,
	START_INSTRUMENTATION,
	STOP_INSTRUMENTATION,
	ADD_OBJ_SKIP,
	ADD_DESC,
	CACHEGRIND_START = 0x43470000,
	CACHEGRIND_STOP,
};

// A function that a thread has left, and must dump after. One longjmp can leave any number of them.
struct due_dump {
	const struct thread *thread;
	uint32_t scope;
};

static struct due_dump *due_dumps; // Oldest first.
static size_t due_count, due_capacity;
static uint32_t toggled_threads;

// The simulated caches start empty.
static void begin_instrumenting(bool on)
{
	mode_set_instrumented(on);
	if (!mode_simulates())
		return;
	probe_start_simulation();
	for (uint32_t i = 0; i < session->slot_count; i++)
		probe_reset_simulators(threads[i]->slot);
}

void collection_start(void)
{
	begin_instrumenting(session->settings.instrument_at_start);
}

static void alert_all_threads(void)
{
	for (uint32_t i = 0; i < session->slot_count; i++)
		threads[i]->slot->attention |= ATTENTION_COLLECTION;
}

static void set_toggled(struct thread *thread, bool toggled)
{
	if (toggled == thread->toggled || !thread->is_profiled)
		return;
	thread->toggled = toggled;
	toggled_threads += toggled ? 1 : -1;
	INVARIANT(toggled_threads <= session->slot_count);
	thread->slot->attention |= ATTENTION_COLLECTION;
	bool is_first_in_or_last_out = toggled_threads == toggled;
	if (session->settings.regions_span_process && is_first_in_or_last_out) {
		world_stop();
		alert_all_threads();
	}
}

static void choose_slot(struct thread *thread)
{
	bool toggled = session->settings.regions_span_process ? toggled_threads : thread->toggled;
	if (thread->is_profiled)
		thread_set_counted(thread,
				   mode_counts() && toggled != session->settings.collect_at_start);
}

// A dump that the program asked for has its label in the mailbox's text.
static void dump(struct thread *thread, enum dump_cause cause, uint32_t scope)
{
	bool alone = session->settings.separate_threads && !session->settings.dumps_all_threads &&
		     cause < DUMP_PERIODIC;
	if (!thread->is_profiled)
		return;
	world_stop();
	session->mailbox.dump =
		(struct dump_arguments){ cause, alone ? thread->slot_index : ALL_SLOTS, scope };
	collector_request(REQUEST_DUMP);
	probe_clear_heap_counts(alone ? thread->slot_index : ALL_SLOTS);
	for (uint32_t i = 0; i < session->slot_count; i++)
		if (!alone || threads[i] == thread)
			thread_clear_counts(threads[i]);
	session->is_clearing = false;
}

void collection_end_period(struct thread *thread)
{
	// The block in hand is the first of the next period.
	thread->slot->blocks_left = session->settings.blocks_per_dump - 1;
	dump(thread, DUMP_PERIODIC, 0);
	thread_leave(thread);
}

static void set_instrumented(bool on)
{
	if (on == mode_counts())
		return;
	world_flush();
	begin_instrumenting(on);
	for (uint32_t i = 0;
	     on && !session->settings.always_needs_levels && i < session->slot_count; i++) {
		frames_assign_levels(threads[i]);
		callbacks_renew_payers(threads[i]);
	}
	alert_all_threads();
}

static void obey_control(struct thread *thread)
{
	uint32_t action = session->control;
	if (action <= CONTROL_TAKEN || !thread->is_profiled ||
	    !atomic_compare_exchange_strong(&session->control, &action, CONTROL_TAKEN))
		return;
	if (action == CONTROL_DUMP || action == CONTROL_ZERO)
		dump(thread, action == CONTROL_DUMP ? DUMP_CONTROLLED : DUMP_CONTROLLED_NOTHING, 0);
	else
		set_instrumented(action == CONTROL_START);
	session->control = CONTROL_NONE;
}

static void add_due_dump(struct thread *thread, uint32_t scope)
{
	if (due_count == due_capacity) {
		due_capacity = 2 * due_capacity + PAGE_SIZE / sizeof(*due_dumps);
		due_dumps = pages_grow(due_dumps, due_count * sizeof(*due_dumps),
				       due_capacity * sizeof(*due_dumps));
	}
	due_dumps[due_count++] = (struct due_dump){ thread, scope };
	thread->slot->attention |= ATTENTION_COLLECTION;
}

static void forget_due_dumps(const struct thread *thread)
{
	size_t kept = 0;
	for (size_t i = 0; i < due_count; i++)
		if (due_dumps[i].thread != thread)
			due_dumps[kept++] = due_dumps[i];
	due_count = kept;
}

void collection_attend(struct thread *thread)
{
	obey_control(thread);
	for (size_t i = 0; i < due_count; i++)
		if (due_dumps[i].thread == thread)
			dump(thread, DUMP_AFTER, due_dumps[i].scope);
	forget_due_dumps(thread);
	choose_slot(thread);
}

static unsigned triggers_of(uint32_t scope)
{
	return session->rules[session->scopes[scope].rule].triggers;
}

void collection_enter_function(struct thread *thread, uint32_t arc)
{
	uint32_t scope = session->arcs[arc].callee;
	unsigned triggers = triggers_of(scope);
	if (triggers & TRIGGER_TOGGLE)
		set_toggled(thread, !thread->toggled);
	choose_slot(thread);
	frames_open(thread, arc);
	// No return matches a key with this bit, so the function's return comes to the engine.
	frames_top(thread)->key |= 1ul << FRAME_UNUSUAL_BIT;
	if (triggers & (TRIGGER_DUMP_BEFORE | TRIGGER_ZERO_BEFORE))
		dump(thread, triggers & TRIGGER_DUMP_BEFORE ? DUMP_BEFORE : DUMP_NOTHING, scope);
}

void collection_note_left(struct thread *thread, const struct frame *frames, size_t count)
{
	for (const struct frame *frame = frames + count; frame-- > frames;) {
		const struct arc *row = frame_row(frame);
		if (!row->caller) {
			set_toggled(thread, frame->key & KEY_WAS_TOGGLED);
			continue;
		}
		bool was_selected =
			session->scopes[context_scope(row->caller)].kind == SCOPE_SELECTOR &&
			!context_selects_payer(session->scopes, row->caller);
		unsigned triggers = was_selected && !context_is_nested(frame_context(frame))
					    ? triggers_of(row->callee)
					    : 0;
		if (triggers & TRIGGER_TOGGLE)
			set_toggled(thread, !thread->toggled);
		if (triggers & TRIGGER_DUMP_AFTER)
			add_due_dump(thread, row->callee);
	}
}

void collection_enter_handler(struct thread *thread)
{
	frames_top(thread)->key |= thread->toggled ? KEY_WAS_TOGGLED : 0;
	if (!session->settings.regions_span_process)
		set_toggled(thread, false);
}

void collection_end_thread(struct thread *thread)
{
	set_toggled(thread, false);
	forget_due_dumps(thread);
	thread_set_counted(thread, true);
}

void collection_after_fork(struct thread *thread)
{
	toggled_threads = thread->toggled;
	due_count = 0;
	thread->slot->attention |= ATTENTION_COLLECTION;
}

static void take_text(uint64_t address)
{
	char *text = session->mailbox.text;
	long length = address ? guest_read_string(text, address, PATH_MAX) : 0;
	text[length == -ENAMETOOLONG ? PATH_MAX : MAX(length, 0)] = 0;
}

void collection_client_request(struct thread *thread)
{
	uint64_t words[2] = { 0 };
	if (session->settings.ignore_client_requests)
		return;
	guest_read(words, cpu_client_request(&thread->cpu), sizeof(words));
	if (words[0] == RUNNING_ON_VALGRIND) {
		cpu_answer_client_request(&thread->cpu, 1);
		return;
	}
	// Another tool's request keeps its default answer.
	if (words[0] >> 16 !=
	    (session->settings.is_cachegrind ? CACHEGRIND_START : DUMP_STATS) >> 16)
		return;
	switch (words[0]) {
	case DUMP_STATS:
	case DUMP_STATS_AT:
		take_text(words[0] == DUMP_STATS_AT ? words[1] : 0);
		dump(thread, DUMP_REQUESTED, 0);
		break;
	case ZERO_STATS:
		dump(thread, DUMP_NOTHING, 0);
		break;
	case TOGGLE_COLLECT:
		set_toggled(thread, !thread->toggled);
		break;
	case START_INSTRUMENTATION:
	case CACHEGRIND_START:
		set_instrumented(true);
		break;
	case STOP_INSTRUMENTATION:
	case CACHEGRIND_STOP:
		set_instrumented(false);
		break;
	case ADD_OBJ_SKIP:
		take_text(words[1]);
		if (collector_request(REQUEST_SKIP_OBJECT))
			world_flush();
		break;
	case ADD_DESC:
		take_text(words[1]);
		collector_request(REQUEST_DESCRIBE);
		break;
	default:
		return;
	}
	cpu_answer_client_request(&thread->cpu, 0);
}
