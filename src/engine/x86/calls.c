// Nothing here changes the flags: comparisons are made in xmm14, and tested with jrcxz.
#include "engine/x86/calls.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/scopes.h"
#include "engine/stack/inlined.h"
#include "engine/timeline_probe.h"
#include "engine/x86/emit.h"
#include "engine/x86/exits.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "engine/x86/trampolines.h"

enum prologue_shape {
	SHAPE_OUTERMOST,
	SHAPE_NESTED,
	SHAPE_ANY_LEVEL,
	SHAPE_COUNT
};

// From the start of a prologue.
static uint8_t entry_offsets[SHAPE_COUNT][PROLOGUE_ENTRY_COUNT];

SAVED_STATE
{
	SAVED_VALUE(entry_offsets);
}

static enum prologue_shape shape_of(uint32_t context)
{
	return scope_has_levels(context_scope(context)) ? context_is_nested(context)
							: SHAPE_ANY_LEVEL;
}

struct operand calls_idle_flag(uint32_t context)
{
	return in_slot((int32_t)(SLOT_IDLE + session->scopes[context_scope(context)].function));
}

void calls_emit_marks(uint32_t inlined, bool is_idle)
{
	for (uint32_t arc = inlined; arc; arc = inlined_call(arc)->caller.inlined)
		if (inlined_needs_mark(arc))
			emit_store_byte(calls_idle_flag(inlined_call(arc)->context), is_idle);
}

static void emit_other_level_exit(uint32_t fragment)
{
	uint32_t exit =
		cache_new_exit((struct exit){ .fragment = fragment, .kind = EXIT_OTHER_LEVEL });
	emit_unspill(0, RCX);
	cache_set_patch_point(exit, emit_jump(cache_exit_stub(exit)));
}

// Leaves 0 in rcx if the function is at the other level.
static void emit_level_test(uint32_t context)
{
	emit_op(MOVZX8, RCX, calls_idle_flag(context)); // movzx ecx, gs:[idle]
	if (context_is_nested(context))
		emit_op(LEA, RCX, at_base(RCX, -1)); // lea rcx, [rcx-1]
}

// The slot has it too, for the engine and for a collector that outlives the process.
static void emit_move_top(enum gpr top, int32_t distance)
{
	emit_op(LEA, top, at_base(top, distance));  // lea top, [top+distance]
	emit_op(MOV_STORE, top, in_slot(SLOT_TOP)); // mov gs:[top], top
}

static void emit_store_return_address(void)
{
	emit_vex(VMOVQ_STORE, XMM_SCRATCH, 0, at_base(RSP, 0)); // vmovq [rsp], xmm14
}

// Returns the prologue's start.
static const uint8_t *emit_entries(uint32_t fragment, uint32_t context)
{
	uint8_t *offsets = entry_offsets[shape_of(context)];
	bool has_levels = shape_of(context) != SHAPE_ANY_LEVEL;
	const uint8_t *other_level = emit_cursor;
	if (has_levels) {
		emit_store_return_address();
		probe_emit_caller_noted(false);
		emit_other_level_exit(fragment);
	}
	// Most calls come in at the last of these entries.
	emit_padding(-(uintptr_t)(emit_cursor + offsets[PROLOGUE_UNTESTED_CALL]) % 16);
	const uint8_t *start = emit_cursor;
	if (has_levels)
		emit_spill(0, RCX);
	offsets[PROLOGUE_SPILLED_CALL] = emit_cursor - start;
	if (has_levels) {
		emit_level_test(context);
		emit_short_jump_back(JRCXZ, other_level);
	}
	emit_unspill(0, RCX);
	offsets[PROLOGUE_UNTESTED_CALL] = emit_cursor - start;
	offsets[PROLOGUE_CALL] = has_levels ? 0 : emit_cursor - start;
	emit_store_return_address();
	probe_emit_caller_noted(false);
	INVARIANT(emit_cursor - start <= UINT8_MAX);
	offsets[PROLOGUE_FRAME] = emit_cursor - start;
	return start;
}

void calls_emit_tail_call(uint32_t fragment, bool is_spilled)
{
	uint32_t context = session->fragments[fragment].context;
	uint8_t *other_level = NULL;
	probe_emit_caller_noted(true);
	if (shape_of(context) != SHAPE_ANY_LEVEL) {
		if (!is_spilled)
			emit_spill(0, RCX);
		emit_level_test(context);
		other_level = emit_short_jump(JRCXZ);
	}
	if (other_level || is_spilled)
		emit_unspill(0, RCX);
	emit_jump(calls_prologue_entry(fragment, PROLOGUE_FRAME));
	if (other_level) {
		emit_short_target(other_level);
		emit_other_level_exit(fragment);
	}
}

void calls_emit_prologue(uint32_t fragment, uint32_t context)
{
	const uint8_t *start = emit_entries(fragment, context);
	if (shape_of(context) == SHAPE_NESTED) { // The arc's second counter.
		emit_vex(VPADDQ, XMM_SCRATCH, XMM_SCRATCH, at_address(cache_nested_constant()));
		emit_mix_stack_pointer(XMM_SCRATCH);
	} else if (shape_of(context) == SHAPE_OUTERMOST) {
		emit_store_byte(calls_idle_flag(context), 0); // mov gs:[idle], 0
	}
	probe_emit_frame_sought(context);
	enum gpr top = reserved_top();
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, at_base(top, FRAME_SIZE)); // The key and the arc.
	emit_op(MOV_STORE, RSP, at_base(top, FRAME_SIZE + FRAME_STACK));   // mov [top+stack], rsp
	probe_emit_frame_opened(at_base(top, FRAME_SIZE), context);
	emit_move_top(top, FRAME_SIZE);
	probe_emit_entry(context);
	INVARIANT(emit_cursor - start < 1 << PROLOGUE_SIZE_BITS);
	translations[fragment].prologue_size = emit_cursor - start;
}

const uint8_t *calls_prologue_entry(uint32_t fragment, enum prologue_entry entry)
{
	const struct translation *translation = &translations[fragment];
	enum prologue_shape shape = shape_of(session->fragments[fragment].context);
	return translation->code - translation->prologue_size + entry_offsets[shape][entry];
}

void calls_emit_load_record(uint32_t arc)
{
	int32_t record = (int32_t)(uintptr_t)cache_call_record(arc);
	emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, at_base(NO_GPR, record)); // vmovdqa xmm14, [record]
}

void calls_emit_landing(void)
{
	emit_vex(VMOVQ_STORE, XMM_SCRATCH, 0, at_base(RSP, -8)); // vmovq [rsp-8], xmm14
}

// Returns a jump that is taken when the number of calls in xmm14 has become round.
static uint8_t *emit_hot_test(void)
{
	emit_vex(VPSLLQ_6, 6, XMM_SCRATCH, in_register(XMM_SCRATCH)); // vpsllq xmm14, xmm14, bits
	emit_byte(__builtin_clzl(mode.hot_mask));
	emit_vex(VPEXTRQ, XMM_SCRATCH, 0, in_register(RCX)); // vpextrq rcx, xmm14, 1
	emit_byte(1);
	return emit_short_jump(JRCXZ);
}

// Returns the jump of the test for a hot site, if there is one.
static uint8_t *emit_close_frame(enum gpr top, uint32_t context, int32_t popped)
{
	bool nested = context_is_nested(context);
	int32_t landing = CALL_RECORDS + CALL_RECORD_LANDING - nested * (int)sizeof(struct counter);
	probe_emit_exit(context);
	emit_move_top(top, -FRAME_SIZE);
	probe_emit_frame_closed(at_base(top, FRAME_SIZE));
	if (!nested && scope_has_levels(context_scope(context)))
		emit_store_byte(calls_idle_flag(context), 1); // mov gs:[idle], 1
	emit_op(MOV_LOAD, top, at_base(RCX, landing));	      // mov top, [records+rcx]
	uint8_t *hot = mode_inlines() && mode.hot_mask ? emit_hot_test() : NULL;
	emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, at_base(RSP, popped)); // For the landing to put back.
	if (popped)
		emit_op(LEA, RSP, at_base(RSP, popped));
	emit_op(MOV_STORE, top, at_base(RSP, 0)); // mov [rsp], top
	emit_unspill(0, RCX);
	probe_emit_return();
	return hot;
}

// The return goes on, but to the engine.
static void emit_hot_landing(uint8_t *jump, enum gpr landing)
{
	emit_short_target(jump);
	emit_op(MOV_LOAD, landing, at_address(cache_trampoline_pointer(trampoline_landing_lost)));
	emit_short_jump_back(JMP_SHORT, jump);
}

// The comparison loads 16 bytes. With call stacks, those of a frame come from two stores, and such
// a load must wait until both have reached the cache.
static void emit_compare_key(struct operand key)
{
	struct operand other = key;
	if (mode_keeps_stacks()) {
		other = in_slot(SLOT_SAVED + 8);
		emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, other);
		emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, key);
	}
	emit_vex(VPCMPEQQ, XMM_SCRATCH, XMM_SCRATCH, other);
}

void calls_emit_return(uint32_t exit, uint32_t context, bool trusted)
{
	int32_t popped = (int32_t)exits[exit].target;
	// The code that closes the frame would be too long for the short jump over it.
	trusted &= !(mode_keeps_stacks() && (popped || mode_simulates()));
	// The only access that can fault comes before anything is counted.
	emit_vex(VMOVQ_LOAD, XMM_SCRATCH, 0, at_base(RSP, 0)); // vmovq xmm14, [rsp]
	emit_spill(0, RCX);
	enum gpr top = reserved_top();
	if (trusted) {
		if (context_is_nested(context))
			emit_mix_stack_pointer(XMM_SCRATCH);
		emit_compare_key(at_base(top, FRAME_KEY));
		emit_vex(VMOVD_TO_GPR, XMM_SCRATCH, 0, in_register(RCX)); // vmovd ecx, xmm14
	}
	exits[exit].counter =
		probe_emit_edge(exits[exit].fragment, exits[exit].position + 1, 0, false);
	probe_emit_returning();
	uint8_t *hot = NULL;
	if (trusted && probe_needs_frame(context_scope(context))) { // Too long for a short jump.
		EMIT_BYTES(JRCXZ, 2);
		uint8_t *match = emit_short_jump(JMP_SHORT), *mismatch = emit_jump(emit_cursor);
		emit_short_target(match);
		hot = emit_close_frame(top, context, popped);
		patch_branch(mismatch, emit_cursor);
	} else if (trusted) {
		uint8_t *mismatch = emit_short_jump(JRCXZ);
		hot = emit_close_frame(top, context, popped);
		emit_short_target(mismatch);
	}
	emit_store_u32(in_slot(SLOT_JUMP_SITE), exit);
	if (popped) {
		emit_load_constant(RCX, popped);
		emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET));
	}
	const char *slowly = trampoline_returns[mode.measure][popped != 0];
	exits_emit_jump_to(slowly);
	if (hot)
		emit_hot_landing(hot, top);
}
