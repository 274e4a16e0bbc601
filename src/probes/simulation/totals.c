#include "probes/simulation/totals.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/x86/emit.h"
#include "engine/x86/probe_code.h"
#include "probes/flow.h"
#include "probes/simulation/first_fetch.h"
#include "runtime/map.h"

#include <string.h>

#define RETURN_ROUTINE_SIZE 416

uint32_t totals_pairs;
static struct map constants; // A pair of numbers to its offset from the first stub.
static const uint8_t *return_routine;

static bool is_wanted(void)
{
	return simulation_is_wanted(&session->settings.simulation);
}

void totals_start(void)
{
	for (unsigned event = 0; event < SIMULATED_EVENTS; event++)
		if (simulation_counts(&session->settings.simulation, event))
			totals_pairs |= 1u << (event & ~1u);
}

static struct operand total_of(unsigned event)
{
	return in_slot(SLOT_EVENTS + 8 * (int32_t)event);
}

uint32_t totals_new_counters(uint32_t fragment, uint32_t position, enum event first)
{
	INVARIANT(first < SIMULATED_EVENTS && first % 2 == 0);
	return flow_new_counter((struct edge){ .source = fragment,
					       .target = first,
					       .position = position,
					       .kind = EDGE_EVENT_PAIR });
}

static void emit_add_pair(enum event event, int first, int second)
{
	if (!first && !second)
		return;
	uint64_t key = (uint64_t)first << 32 | (uint32_t)second;
	uint32_t offset = map_get(&constants, key, 0);
	if (!offset) {
		struct counter pair = { first, second };
		struct aside constant = cache_begin_cold_code(sizeof(pair));
		emit_bytes(&pair, sizeof(pair));
		emit_end_aside(constant);
		offset = constant.start - cache_exit_stub(0);
		map_put(&constants, key, 0, offset);
	}
	emit_vex(VMOVDQU_LOAD, XMM_SCRATCH, 0, at_address((uint64_t)cache_exit_stub(0) + offset));
	flow_emit_accumulate(XMM_SCRATCH, total_of(event));
}

void totals_emit_edge(uint32_t source, uint32_t position, uint32_t target)
{
	if (!mode_simulates())
		return;
	first_fetch_emit(source, position, target);
	const struct work *from = session_work_at(session, source, position);
	const struct work *to = target ? session_work_at(session, target, 0) : &(struct work){ 0 };
	emit_add_pair(EVENT_READS, from->reads - to->reads, from->writes - to->writes);
	emit_add_pair(EVENT_CONDITIONALS, from->conditionals - to->conditionals,
		      from->indirects - to->indirects);
	emit_add_pair(EVENT_THROUGHPUT, (int)(from->throughput - to->throughput),
		      (int)(from->latency - to->latency));
	emit_add_pair(EVENT_EXECUTING, (int)(from->executing - to->executing), 0);
}

void totals_add_pending(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times)
{
	if (fragment && is_wanted())
		events_add_work(slot->events, session_work_at(session, fragment, position), times);
}

// The arc's offset is in r10.
static void emit_for_arc(unsigned opcode)
{
	emit_op(LEA, R10, (struct operand){ .base = R10, .index = R10, .scale = 1 }); // r10 *= 3
	for (uint32_t pairs = totals_pairs; pairs; pairs &= pairs - 1) {
		unsigned event = __builtin_ctz(pairs);
		struct operand pair = in_slot(SLOT_ARC_EVENTS + 8 * (int32_t)event);
		pair.index = R10;
		pair.scale = __builtin_ctz(ARC_EVENTS_SCALE / 3);
		emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, pair);
		emit_vex(opcode, XMM_SCRATCH, XMM_SCRATCH, total_of(event));
		emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, pair);
	}
}

void totals_emit_frame_opened(struct operand frame)
{
	if (!mode_simulates())
		return;
	emit_op(MOV32_LOAD, R10, displaced(frame, FRAME_ARC));
	emit_for_arc(VPSUBQ);
}

void totals_emit_frame_closed(struct operand frame)
{
	if (mode_simulates())
		emit_op(MOV32_LOAD, R10, displaced(frame, FRAME_ARC));
}

// All returns share one routine that adds the totals to the arc: it is too long for the short jump
// that passes over a return's code.
void probe_emit_return(void)
{
	if (!mode_simulates()) {
		emit_byte(RET);
		return;
	}
	if (!return_routine) {
		struct aside routine = cache_begin_cold_code(RETURN_ROUTINE_SIZE);
		return_routine = routine.start;
		emit_for_arc(VPADDQ);
		emit_vex(VMOVD_FROM_GPR | OP_W, XMM_SCRATCH, 0, in_register(R9));
		emit_byte(RET);
		emit_end_aside(routine);
	}
	emit_vex(VMOVD_TO_GPR | OP_W, XMM_SCRATCH, 0, in_register(R9)); // The landing needs xmm14.
	emit_jump(return_routine);
}

void totals_frame_opened(struct slot *slot, const struct frame *frame)
{
	if (!is_wanted())
		return;
	if (session->arcs[frame_arc(frame)].caller) {
		events_add(slot_arc_events(slot)[frame_counter(frame)].events, slot->events,
			   -frame_calls(frame));
		return;
	}
	if (slot->open_roots == MAX_OPEN_ROOTS)
		fail("signal handlers are nested more than %lu deep", MAX_OPEN_ROOTS);
	memcpy(slot_root_events(slot)[slot->open_roots].events, slot->events, sizeof(slot->events));
	slot->open_roots++;
}

void totals_frame_closed(struct slot *slot, const struct frame *frame)
{
	if (!is_wanted())
		return;
	if (session->arcs[frame_arc(frame)].caller) {
		events_add(slot_arc_events(slot)[frame_counter(frame)].events, slot->events,
			   frame_calls(frame));
		return;
	}
	// A signal handler is in nobody's inclusive cost.
	INVARIANT(slot->open_roots);
	const int64_t *before = slot_root_events(slot)[--slot->open_roots].events;
	events_add(slot->hidden_events, slot->events, 1);
	events_add(slot->hidden_events, before, -1);
	memcpy(slot->events, before, sizeof(slot->events));
}

void totals_forget_code(void)
{
	// A thread that was blocked when instrumentation stopped ends its system call in its
	// counted slot, in a fragment that notes no work. It must not find an earlier fragment's
	// there.
	if (mode_simulates())
		memset(session->work, 0, session->count.positions * sizeof(struct work));
	map_clear(&constants);
	return_routine = NULL;
}
