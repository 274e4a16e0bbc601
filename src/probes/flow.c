// Counts how often each instruction runs, and keeps the running total.
//
// Only edges are counted, and not even all of them: the edge that first reaches a fragment is
// derived by the collector from what leaves that fragment. The total lags in the same way. Each
// position has a number of instructions that the total lacks there, known at translation time, and
// a counted edge adds the difference between its two ends.
#include "probes/flow.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/x86/emit.h"
#include "engine/x86/probe_code.h"
#include "probes/branch_counts.h"
#include "probes/call_stacks.h"
#include "probes/simulation/live_flags.h"
#include "probes/simulation/misses.h"
#include "probes/simulation/patterns.h"
#include "probes/simulation/totals.h"
#include "runtime/map.h"
#include "runtime/syscall.h"

#include <string.h>
#include <sys/mman.h>

#define EDGE_COUNTERS_TOGETHER 256

static struct {
	uint32_t next, end;
} edge_counters;

// The counters that the engine itself adds to, by what they count.
static struct map counters;

SAVED_STATE
{
	saved_map(&counters);
}

static void add_edge(struct edge edge)
{
	uint32_t row = table_next_row(&session->count.edges, MAX_EDGES, "edges");
	session->edges[row] = edge;
	table_publish_row(&session->count.edges, row);
	branch_counts_add_edge(row);
}

static uint32_t take_counters(uint32_t count)
{
	uint32_t first = table_next_row(&session->count.counters,
					session_most_counters(session) - (count - 1), "counters");
	table_publish_row(&session->count.counters, first + count - 1);
	return first;
}

// Most counters of a simulation are for misses, and rarely used. Those of edges are kept together,
// to fill fewer of the processor's lines and pages.
static uint32_t take_edge_counter(void)
{
	if (edge_counters.next == edge_counters.end) {
		edge_counters.next = take_counters(EDGE_COUNTERS_TOGETHER);
		edge_counters.end = edge_counters.next + EDGE_COUNTERS_TOGETHER;
	}
	return edge_counters.next++;
}

uint32_t flow_new_counter(struct edge edge)
{
	edge.counter = mode_simulates() && edge.kind == EDGE_COUNTED ? take_edge_counter()
								     : take_counters(1);
	add_edge(edge);
	return edge.counter;
}

int32_t flow_counter_offset(uint32_t counter)
{
	bool simulates = simulation_is_wanted(&session->settings.simulation);
	return (simulates ? SLOT_SIMULATION_COUNTERS : SLOT_COUNTERS) +
	       (int32_t)(counter * sizeof(struct counter));
}

static struct counter *counters_of(struct slot *slot)
{
	return (struct counter *)((char *)slot + flow_counter_offset(0));
}

void flow_emit_accumulate(unsigned vector, struct operand cell)
{
	emit_vex(VPADDQ, XMM_SCRATCH, vector, cell);   // vpaddq xmm14, vector, [cell]
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, cell); // vmovdqa [cell], xmm14
}

static void emit_accumulate(unsigned vector, uint32_t counter)
{
	flow_emit_accumulate(vector, in_slot(flow_counter_offset(counter)));
}

uint32_t probe_emit_edge(uint32_t source, uint32_t position, uint32_t target, bool flags_dead)
{
	if (!mode_counts())
		return 0;
	uint32_t counter =
		flow_new_counter((struct edge){ source, target, 0, position, EDGE_COUNTED });
	int progress = (int)session_pending_at(session, source, position) -
		       (target ? session->fragments[target].pending : 0);
	// A simulation looks further ahead, and at the carry flag too.
	bool all_flags_dead = mode_simulates() && target &&
			      !live_flags_at(session->fragments[target].address,
					     session->fragments[source].object);
	if (progress) // vpaddq xmm15, xmm15, [progress]
		emit_vex(VPADDQ, XMM_TOTAL, XMM_TOTAL, at_address(cache_constant(progress)));
	if (flags_dead || all_flags_dead) // inc qword gs:[counter.count]
		emit_op(INC_0, 0, in_slot(flow_counter_offset(counter) + 8));
	else // The upper half of xmm15 is always 1.
		emit_accumulate(XMM_TOTAL, counter);
	totals_emit_edge(source, position, target, all_flags_dead);
	return counter;
}

static void emit_add_through_r11(int32_t offset, int32_t amount)
{
	emit_op(MOV_LOAD, R11, in_slot(offset));  // mov r11, gs:[offset]
	emit_op(LEA, R11, at_base(R11, amount));  // lea r11, [r11+amount]
	emit_op(MOV_STORE, R11, in_slot(offset)); // mov gs:[offset], r11
}

void probe_emit_vector_loop(uint32_t fragment, uint32_t position, bool total_parked)
{
	if (!mode_counts())
		return;
	uint32_t counter =
		flow_new_counter((struct edge){ fragment, fragment, 0, position, EDGE_COUNTED });
	emit_add_through_r11(flow_counter_offset(counter) + 8, 1);
	if (total_parked)
		emit_add_through_r11(SLOT_TOTAL, (int32_t)position);
	else
		emit_vex(VPADDQ, XMM_TOTAL, XMM_TOTAL, at_address(cache_constant((int)position)));
}

void probe_undo_edge(struct slot *slot, uint32_t source, uint32_t position, uint32_t counter)
{
	counters_of(slot)[counter].count--;
	slot->total.sum -= session_pending_at(session, source, position);
	totals_add_pending(slot, source, position, -1);
}

void probe_derive_edge(uint32_t source, uint32_t position, uint32_t target)
{
	add_edge((struct edge){ source, target, 0, position, EDGE_DERIVED });
}

static uint64_t key_of(const struct edge *edge)
{
	return (uint64_t)edge->source << 32 | (uint32_t)edge->position << 16 | edge->kind;
}

static uint32_t shared_counter(struct edge edge)
{
	uint32_t counter = map_get(&counters, key_of(&edge), edge.target);
	if (!counter) {
		counter = flow_new_counter(edge);
		map_put(&counters, key_of(&edge), edge.target, counter);
	}
	return counter;
}

struct counter *flow_counter(struct slot *slot, struct edge edge)
{
	return &counters_of(slot)[shared_counter(edge)];
}

void flow_emit_count(struct edge edge)
{
	emit_accumulate(XMM_TOTAL, flow_new_counter(edge));
}

void flow_count_departures(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times)
{
	flow_counter(slot, (struct edge){ fragment, 0, 0, position, EDGE_COUNTED })->count += times;
}

void probe_thread_left(struct slot *slot, uint32_t fragment, uint32_t position)
{
	if (position || !translations[fragment].is_head)
		flow_count_departures(slot, fragment, position, 1);
	slot->total.sum += session_pending_at(session, fragment, position);
	totals_add_pending(slot, fragment, position, 1);
}

static void emit_load_count(bool short_count)
{
	// vmovq xmm14, rcx
	emit_vex(VMOVD_FROM_GPR | (short_count ? 0 : OP_W), XMM_SCRATCH, 0, in_register(RCX));
}

// Adds every iteration that was asked for.
uint32_t probe_emit_repeat_start(uint32_t fragment, uint32_t position, bool short_count)
{
	if (!mode_counts())
		return 0;
	uint32_t counter = shared_counter((struct edge){ fragment, 0, 0, position, EDGE_REPEATS });
	emit_load_count(short_count);
	emit_vex(VPADDQ, XMM_TOTAL, XMM_TOTAL, in_register(XMM_SCRATCH));
	emit_accumulate(XMM_SCRATCH, counter);
	return counter;
}

// Takes back those that did not happen. If the comparison ended the instruction, the last test of
// the count did not happen either.
void probe_emit_repeat_end(uint32_t counter, bool short_count, bool while_equal)
{
	if (!mode_counts())
		return;
	emit_load_count(short_count);
	uint8_t *ran_out = emit_short_jump(while_equal ? JE_SHORT : JNE_SHORT);
	emit_vex(VPADDQ, XMM_SCRATCH, XMM_SCRATCH, at_address(cache_constant(1)));
	emit_short_target(ran_out);
	emit_vex(VPSUBQ, XMM_TOTAL, XMM_TOTAL, in_register(XMM_SCRATCH));
	// Counting down: counter = -(xmm14 - counter) = ~(xmm14 - counter) + 1, in the low half.
	struct operand cell = in_slot(flow_counter_offset(counter));
	emit_vex(VPSUBQ, XMM_SCRATCH, XMM_SCRATCH, cell);
	emit_vex(VPXOR, XMM_SCRATCH, XMM_SCRATCH, at_address(cache_constant(-1)));
	emit_vex(VPADDQ, XMM_SCRATCH, XMM_SCRATCH, at_address(cache_constant(1)));
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, cell);
}

void probe_repeat_interrupted(struct slot *slot, const struct cpu *cpu)
{
	bool short_count =
		cache_position(slot->fragment, slot->position)->flags & POSITION_SHORT_COUNT;
	int64_t left = short_count ? (uint32_t)cpu->gpr[RCX] : (int64_t)cpu->gpr[RCX];
	struct edge repeats = { .source = slot->fragment,
				.position = slot->position,
				.kind = EDGE_REPEATS };
	flow_counter(slot, repeats)->sum -= left;
	slot->total.sum -= left;
	struct string_registers registers = { cpu->gpr[RCX], cpu->gpr[RSI], cpu->gpr[RDI] };
	if (mode_simulates() && simulation_follows_strings(&session->settings.simulation))
		patterns_simulate(slot, &registers, cpu->flags);
}

// Gives the pages back, since most threads touch few of them.
void flow_clear(void *start, size_t size)
{
	if (SYSCALL(madvise, start, size, MADV_REMOVE) != 0)
		memset(start, 0, size);
}

static void clear_counters(struct counter *first, size_t count)
{
	flow_clear(first, count * sizeof(*first));
}

void probe_clear_slot(struct slot *slot)
{
	clear_counters(counters_of(slot), session->count.counters);
	clear_counters(slot_arc_counters(slot), 2ul * session->count.arcs);
	call_stacks_clear_slot(slot);
	slot->cleared += slot->total.sum + (int64_t)slot->hidden;
	slot->total.sum = 0;
	slot->hidden = 0;
	if (!simulation_is_wanted(&session->settings.simulation))
		return;
	clear_counters((struct counter *)slot_arc_events(slot),
		       2ul * ARC_EVENTS_SCALE * session->count.arcs);
	memset(slot->events, 0, sizeof(slot->events));
	memset(slot->hidden_events, 0, sizeof(slot->hidden_events));
}

void probe_forget_code(void)
{
	map_clear(&counters);
	edge_counters.next = edge_counters.end = 0;
	branch_counts_forget_code();
	totals_forget_code();
	misses_forget_code();
	session->count.edges = session->count.counters = 0;
}
