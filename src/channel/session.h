// A session: the shared memory between one profiled process image and the collector.
//
// Sessions and groups of slots are sparse System V segments, marked for removal when they are made.
// The engine thus holds no file descriptor, nothing is left behind after a crash, and each side
// learns that the other is gone from the number of attachments.
#pragma once

#include "channel/rules.h"
#include "channel/simulation.h"
#include "channel/slot.h"
#include "channel/tables.h"

#define MAX_OBJECTS (1u << 16)
#define MAX_RULES 1024
#define MAX_VALUES (1u << 20)
#define MAX_RANGES (1u << 22)
#define MAX_FRAGMENTS (1u << 20)
#define MAX_POSITIONS (1u << 23)
#define MAX_EDGES (1u << 22)
#define MAX_SLOT_GROUPS 72
#define MAX_SLOTS ((4u << MAX_SLOT_GROUPS / 4) - 4)
#define MAILBOX_TEXT_SIZE (9u << 20)

// A child that runs more than this before its exec, which writes no file, draws a warning.
#define UNPROFILED_WARNING_COST 1000000

// The exit statuses that are not the program's.
enum {
	STATUS_OWN_FAILURE = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
};

// The engine's arguments: these, then the program's. Its environment is the program's, with
// ENGINE_VARIABLE_PREFIX before each entry so that the engine's own loader ignores them all.
enum engine_argument {
	ENGINE_ARGUMENT_SESSION = 1,
	ENGINE_ARGUMENT_PROGRAM,
	ENGINE_ARGUMENT_COUNT,
};
#define ENGINE_VARIABLE_PREFIX '_'

// For tests: a list such as "fsgsbase,bmi2" of features that the engine must do without.
#define HOST_LACKS_VARIABLE "EVERYCALL_HOST_LACKS"

// A request's arguments are the member of its name in the mailbox.
enum request {
	REQUEST_NONE,
	// Plan a mapping. Text: the path, empty for the vDSO. Answer: an object, or 0.
	REQUEST_PLAN,
	// Attach the groups of slots that are new. Answer: 0 or -errno.
	REQUEST_ATTACH_SLOTS,
	// Add up the counters, which are about to be cleared with the code cache.
	REQUEST_ABSORB,
	// Write the profile of a thread that ends, whose slot is then cleared.
	REQUEST_THREAD_END,
	// Write a part, or not, and start from zero. Text: the program's label, if it asked.
	REQUEST_DUMP,
	// Skip the object that the text names. Answer: whether one that is loaded has changed.
	REQUEST_SKIP_OBJECT,
	// Add the text to the next part's header.
	REQUEST_DESCRIBE,
	// Look at one of the process's threads. Answer: the letter for its state in /proc, or 0.
	REQUEST_THREAD_STATE,
	// Make a session for a forked child, and attach its first slot. Answer: its segment, or -1.
	REQUEST_FORK,
	// Note a process that this one has made, if the settings ask for that.
	REQUEST_CHILD_STARTED,
	// Write the costs before an exec. Text: the path, the arguments and the prefixed
	// environment, each word ended by a zero byte. Answer: the segment of a session for the new
	// program, or an enum exec_choice.
	REQUEST_EXEC,
	// Take back a REQUEST_EXEC.
	REQUEST_EXEC_FAILED,
	// Look for code that an earlier process has saved. Answer: an enum saved_code_answer.
	REQUEST_FIND_CODE,
	// The collector restores the session's tables while the engine reads the rest of a file
	// that was found. The answer says nothing, but comes when the tables are complete.
	REQUEST_AWAIT_TABLES,
	// Make a file for this process's code. Answer: whether there is one, as for
	// SAVED_CODE_FOUND.
	REQUEST_BEGIN_SAVING,
	// Keep that file, if it is written.
	REQUEST_END_SAVING,
	// Write the profile. Answer: a set of enum exit_answer.
	REQUEST_EXIT,
	// Print the text as a warning.
	REQUEST_WARN,
	// Print the text as an error. The process ends and has no profile.
	REQUEST_FAIL,
};

enum saved_code_answer {
	SAVED_CODE_NONE,
	SAVED_CODE_WANTED,
	SAVED_CODE_FOUND, // The text is its path.
};

struct saved_code_arguments {
	uint64_t engine_address; // Of any one thing in the engine, for REQUEST_FIND_CODE.
	uint64_t device, inode;	 // Of the file that an answer names.
	bool is_written;	 // For REQUEST_END_SAVING.
};

enum exec_choice {
	EXEC_FOLLOWED = 0, // Never an answer: the new session's segment stands for it.
	EXEC_UNPROFILED = -1,
	EXEC_WITH_HOOKS = -2, // Through the command, under the name HOOKS_STARTER_NAME.
};

// Under this name, everycall takes the engine's arguments, and has the program traced by its hooks.
#define HOOKS_STARTER_NAME "everycall-hooks"

#define ALL_SLOTS UINT32_MAX

// From DUMP_PERIODIC on, a dump is of all threads, even if they are separate.
enum dump_cause {
	DUMP_NOTHING,
	DUMP_REQUESTED,
	DUMP_BEFORE,
	DUMP_AFTER,
	DUMP_PERIODIC,
	DUMP_CONTROLLED,
	DUMP_CONTROLLED_NOTHING
};

// The collector sets the session's `control`, and kicks the process. The engine clears it when
// done.
enum control_action {
	CONTROL_NONE,
	CONTROL_TAKEN,
	CONTROL_DUMP = 'd',
	CONTROL_ZERO = 'z',
	CONTROL_START = '1',
	CONTROL_STOP = '0',
	CONTROL_STATUS = 's', // The collector answers this itself.
};

// A kick brings a thread to the engine. If it merges with a real fault, nothing is lost: the
// instruction faults again.
#define KICK_SIGNAL SIGILL
#define KICK_VALUE 0x6576657279

enum exit_answer {
	EXIT_ANSWER_WRITE_FAILED = 1,
	EXIT_ANSWER_COLLECTOR_ENDS = 2, // It is the caller's child, and can be waited for.
};

struct plan_request {
	uint64_t address, file_offset, inode;
	int32_t fd;
};

struct dump_arguments {
	enum dump_cause cause;
	uint32_t slot;	// Or ALL_SLOTS.
	uint32_t scope; // Of the function that triggers the dump.
};

struct exec_request {
	uint32_t user;
	int32_t pid;
	uint32_t environment_offset; // In the text.
	bool in_vfork_child, can_profile;
};

struct exec_failure {
	int32_t answer; // To the REQUEST_EXEC.
	bool in_vfork_child;
};

// Slots that share a segment. Groups double in length after every fourth, so that a process with
// many threads needs few segments, and has at most a quarter more slots than threads.
struct slot_group {
	int32_t segment;
	uint32_t slot_offset; // Of a slot's address, in the memory that belongs to the slot.
	uint64_t slot_size;   // Of that memory.
};

// One request at a time: the engine sets `request`, and the collector clears it.
struct mailbox {
	_Atomic uint32_t request;
	uint32_t text_size;
	union {
		struct plan_request plan;
		struct {
			uint32_t group_count;
		} attach_slots;
		struct {
			uint32_t slot;
		} thread_end;
		struct {
			int32_t thread_id;
		} thread_state;
		struct dump_arguments dump;
		struct {
			uint32_t user;
			struct slot_group first_group;
		} fork;
		struct {
			int32_t pid;
		} child_started;
		struct saved_code_arguments saved_code;
		struct exec_request exec;
		struct exec_failure exec_failed;
		struct {
			int32_t wait_status;
		} exit;
	};
	int64_t answer;
	char text[MAILBOX_TEXT_SIZE];
};

enum session_state {
	SESSION_PREPARED, // Its process is yet to take it up.
	SESSION_ACTIVE,
	SESSION_CANCELLED,
};

// What the engine needs to know of the user's wishes. The options of `count` write these fields.
struct session_settings {
	uint64_t code_cache_size;
	int32_t collector_pid;
	uint64_t most_values;  // Distinct ones, for each function and argument.
	uint16_t most_callers; // The most that any rule tells apart.
	bool trace_children, separate_threads, skip_direct_recursion;
	bool instrument_at_start, collect_at_start, regions_span_process;
	bool inherits_instrumentation; // After an exec it is on or off as it was before.
	bool dumps_all_threads;	       // Also when they are separate.
	bool reports_children;
	bool always_needs_levels; // An option acts on them even while instrumentation is off.
	bool collect_jumps;
	struct rare_events rare_events;
	uint32_t time_unit; // Of system calls in the profile, in nanoseconds; 0 if they are not
			    // counted.
	bool collect_jumps_to_entry; // Of the indirect jumps, those back to their function's start.
	bool ignore_client_requests, is_cachegrind; // Cachegrind has requests of its own.
	bool shows_haswell, repeatable;
	bool serial_threads; // One thread runs at a time.
	// Calls from one site after which it is inlined; 1 for at once, 0 for never. It is rounded
	// down to a power of two.
	uint64_t hot_calls;
	uint64_t blocks_per_dump; // Or 0.
	uint64_t most_stacks;	  // Call stacks that are not folded; 0 if none is recorded.
	bool stacks_have_sites;	  // Calls from different sites make different stacks.
	bool counts_heap;
	struct simulation simulation;
	struct rule default_rule;
	bool reuses_code;
	bool is_tracing;
	int32_t trace_segment;
	char engine_path[4096], command_path[4096];
};

struct table_counts {
	_Atomic uint32_t objects, ranges, rules, values, scopes;
	_Atomic uint32_t fragments, positions, edges, arcs, counters;
};

struct session {
	_Atomic uint32_t state;
	_Atomic int32_t pid;
	int32_t parent_pid; // As the process sees it: 0 if that is in another PID namespace.
	_Atomic uint32_t collector_life; // A robust futex of the thread that serves it; at first 0.
	_Atomic uint32_t slot_count;
	_Atomic uint32_t control;
	char control_text[4096];
	bool is_instrumented; // For the collector; the engine asks its mode.
	// The collector has taken counts that the engine is yet to clear. The engine resets this.
	_Atomic bool is_clearing;
	struct table_counts count;
	struct slot_group groups[MAX_SLOT_GROUPS];
	uint64_t unmarked_size; // Of a segment that the engine is yet to mark for removal; or 0.
	struct session_settings settings;
	struct mailbox mailbox;

	struct code_object objects[MAX_OBJECTS];
	struct plan_range ranges[MAX_RANGES];
	struct rule rules[MAX_RULES];
	struct argument_value values[MAX_VALUES];
	struct scope scopes[MAX_SCOPES];
	struct fragment fragments[MAX_FRAGMENTS];
	struct position positions[MAX_POSITIONS];
	struct work work[MAX_POSITIONS]; // Only if something is simulated.
	struct edge edges[MAX_EDGES];
	struct arc arcs[MAX_ARCS];
};

static inline uint32_t slot_group_length(unsigned group)
{
	return 1u << group / 4;
}

static inline unsigned slot_group_of(uint32_t slot)
{
	unsigned doublings = 29 - __builtin_clz(slot + 4);
	return 4 * doublings + ((slot + 4) >> doublings) - 4;
}

// `start` is where the slot's group is attached.
static inline struct slot *slot_in_group(const struct slot_group *group, char *start, uint32_t slot)
{
	uint32_t index = (slot + 4) % slot_group_length(slot_group_of(slot));
	return (struct slot *)(start + index * group->slot_size + group->slot_offset);
}

static inline uint32_t session_most_counters(const struct session *session)
{
	return simulation_is_wanted(&session->settings.simulation) ? MAX_SIMULATION_COUNTERS
								   : MAX_COUNTERS;
}

// Generated code, whose object is 0, keeps its address.
static inline uint64_t session_link_address(const struct session *session, uint32_t object,
					    uint64_t address)
{
	return object ? address - session->objects[object].bias : address;
}

// Instructions that have run but are not in the running total, for a thread at a position.
static inline uint32_t session_pending_at(const struct session *session, uint32_t fragment,
					  uint32_t position)
{
	const struct fragment *row = &session->fragments[fragment];
	uint32_t pending = row->pending;
	for (uint32_t i = 0; i < position; i++)
		pending += position_cost(&session->positions[row->first_position + i]);
	return pending;
}

static inline const struct work *session_work_at(const struct session *session, uint32_t fragment,
						 uint32_t position)
{
	return &session->work[session->fragments[fragment].first_position + position];
}

static inline int64_t session_pending_in_calls(const struct session *session,
					       const struct slot *slot)
{
	int64_t pending = 0;
	for (size_t i = 0; i < slot_depth(slot); i++) {
		const struct frame *frame = &slot_frames(slot)[i];
		pending += session->arcs[frame_arc(frame)].pending * frame_calls(frame);
	}
	return pending;
}

// Since the counts were last cleared. The slot's thread rests.
static inline int64_t session_executed_by(const struct session *session, const struct slot *slot)
{
	return slot->total.sum + (int64_t)slot->hidden + session_pending_in_calls(session, slot) +
	       (slot->fragment ? session_pending_at(session, slot->fragment, slot->position) : 0);
}

// Whether a function's recursion level is more than outermost or nested, and needs a selector.
static inline bool settings_count_levels(const struct session_settings *settings,
					 const struct rule *rule)
{
	return rule->levels > 2 || settings->skip_direct_recursion;
}
