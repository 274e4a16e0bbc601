#include "probes/simulation/totals.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/x86/emit.h"
#include "engine/x86/probe_code.h"
#include "probes/flow.h"
#include "probes/simulation/accesses.h"
#include "runtime/memory.h"

#include <string.h>

#define RETURN_ROUTINE_SIZE 416

// A register that points at this event reaches all of its row with one-byte displacements.
#define MIDDLE_EVENT (SIMULATED_EVENTS / 2)

// The pairs that edges add to. They do so in two halves, and a load of both would have to wait for
// the stores to reach the cache.
#define LAGGING_PAIRS \
	(1 << EVENT_READS | 1 << EVENT_CONDITIONALS | 1 << EVENT_THROUGHPUT | 1 << EVENT_EXECUTING)

uint32_t totals_pairs;
static const uint8_t *return_routine;

SAVED_STATE
{
	SAVED_VALUE(return_routine);
}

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

static struct operand in_row(enum gpr middle, unsigned event)
{
	return in_slot_at(middle, 8 * ((int32_t)event - MIDDLE_EVENT));
}

// Each addition waits for that of the edge before. Recent processors pass the value on at once, but
// only in a general register and through an address that has a base register.
void totals_emit_edge(uint32_t source, uint32_t position, uint32_t target, bool flags_dead)
{
	if (!mode_simulates())
		return;
	accesses_emit_owed_fetch(source, position, target);
	int64_t amounts[SIMULATED_EVENTS] = { 0 };
	events_add_work(amounts, session_work_at(session, source, position), 1);
	if (target)
		events_add_work(amounts, session_work_at(session, target, 0), -1);
	// A return or an indirect jump has its own use for r9.
	enum gpr sum = target ? R9 : R10;
	bool has_base = false;
	for (unsigned event = 0; event < SIMULATED_EVENTS; event++) {
		int32_t amount = (int32_t)amounts[event];
		struct operand total = in_row(R10, event);
		if (!amount)
			continue;
		if (!has_base)
			emit_load_constant(R10, SLOT_EVENTS + 8 * MIDDLE_EVENT);
		has_base = flags_dead || sum != R10;
		if (flags_dead) {
			emit_arithmetic_on(ARITHMETIC_ADD, total, amount); // add gs:[total], amount
		} else {
			emit_op(MOV_LOAD, sum, total);		 // mov sum, gs:[total]
			emit_op(LEA, sum, at_base(sum, amount)); // lea sum, [sum+amount]
			emit_op(MOV_STORE, sum, has_base ? total : total_of(event));
		}
	}
}

void totals_add_pending(struct slot *slot, uint32_t fragment, uint32_t position, int64_t times)
{
	if (fragment && is_wanted())
		events_add_work(slot->events, session_work_at(session, fragment, position), times);
}

// Turns the arc's offset in r10 into that of the middle of its events.
static void emit_find_arc_events(void)
{
	struct operand scaled = { SLOT_ARC_EVENTS + 8 * MIDDLE_EVENT, .base = NO_GPR, .index = R10,
				  .scale = __builtin_ctz(ARC_EVENTS_SCALE / 3) };
	emit_op(LEA, R10, (struct operand){ .base = R10, .index = R10, .scale = 1 }); // r10 *= 3
	emit_op(LEA, R10, scaled);
}

static void emit_load_totals(unsigned pair)
{
	if (LAGGING_PAIRS >> pair & 1) {
		emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, total_of(pair));
		emit_vex(VMOVHPS_LOAD, XMM_SCRATCH, XMM_SCRATCH, total_of(pair + 1));
	} else {
		emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, total_of(pair));
	}
}

static void emit_subtract_totals(unsigned pair)
{
	struct operand arc = in_row(R10, pair);
	if (LAGGING_PAIRS >> pair & 1) {
		// With one free register, arc - totals is (xmm15 - totals) + arc - xmm15.
		emit_load_totals(pair);
		emit_vex(VPSUBQ, XMM_SCRATCH, XMM_TOTAL, in_register(XMM_SCRATCH));
		emit_vex(VPADDQ, XMM_SCRATCH, XMM_SCRATCH, arc);
		emit_vex(VPSUBQ, XMM_SCRATCH, XMM_SCRATCH, in_register(XMM_TOTAL));
	} else {
		emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, arc);
		emit_vex(VPSUBQ, XMM_SCRATCH, XMM_SCRATCH, total_of(pair));
	}
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, arc);
}

void totals_emit_frame_opened(void)
{
	if (!mode_simulates())
		return;
	emit_vex(VPEXTRQ & ~OP_W, XMM_SCRATCH, 0, in_register(R10)); // vpextrd r10d, xmm14, arc
	emit_byte(FRAME_ARC / sizeof(uint32_t));
	emit_find_arc_events();
	for (uint32_t pairs = totals_pairs; pairs; pairs &= pairs - 1)
		emit_subtract_totals(__builtin_ctz(pairs));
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
		emit_find_arc_events();
		for (uint32_t pairs = totals_pairs; pairs; pairs &= pairs - 1) {
			emit_load_totals(__builtin_ctz(pairs));
			flow_emit_accumulate(XMM_SCRATCH, in_row(R10, __builtin_ctz(pairs)));
		}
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
	return_routine = NULL;
}
