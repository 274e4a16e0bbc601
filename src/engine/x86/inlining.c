// Translates the calls of hot code, and the returns of inlined calls.
//
// An inlined call pushes its return address, as natively, and its return compares that. Whatever is
// assumed has a guard, which leaves before the instruction has done anything.
#include "engine/x86/builder.h"

#include "engine/cache/call_graph.h"
#include "engine/cache/promotion.h"
#include "engine/collector.h"
#include "engine/mode.h"
#include "engine/stack/inlined.h"
#include "engine/x86/calls.h"
#include "engine/x86/guards.h"
#include "engine/x86/reserved.h"

#define FAILURE_SIZE 24
#define POP_RCX 0x59
#define POP_0 0x8f
#define RETPOLINE_SIZE 5

static void emit_move(enum gpr to, enum gpr from)
{
	emit_op(MOV_LOAD, to, in_register(from));
}

// Ends a guard that has kept rcx in the scratch register, and has moved the stack pointer up by
// `popped`.
static void end_guard(const struct builder *builder, enum exit_kind kind, uint64_t target,
		      int32_t popped)
{
	struct aside failure = cache_begin_cold_code(FAILURE_SIZE);
	emit_move(RCX, reserved_scratch());
	if (popped)
		emit_op(LEA, RSP, at_base(RSP, -popped));
	branch_to_exit(branch_new_exit(builder, kind, target));
	emit_end_aside(failure);
	guard_emit_branch(failure.start);
	emit_move(RCX, reserved_scratch());
}

static void emit_level_guard(const struct builder *builder, uint32_t context, uint64_t target)
{
	emit_move(reserved_scratch(), RCX);
	emit_op(MOVZX8, RCX, calls_idle_flag(context)); // movzx ecx, gs:[idle]
	guard_emit_compare(RCX, !context_is_nested(context));
	end_guard(builder, EXIT_WRONG_LEVEL, target, 0);
}

// The target is in the scratch register, and rcx is spilled.
static void emit_target_guard(const struct builder *builder, uint64_t target)
{
	struct aside failure = cache_begin_cold_code(FAILURE_SIZE);
	emit_unspill(0, RCX);
	branch_to_engine(builder, EXIT_WRONG_TARGET);
	emit_end_aside(failure);
	guard_emit_compare(reserved_scratch(), target);
	guard_emit_branch(failure.start);
	emit_unspill(0, RCX);
}

static uint64_t own_return_address(const struct builder *builder)
{
	return inlined_call(builder->version.inlined)->return_address;
}

static void emit_pop_return_address(const struct builder *builder)
{
	emit_move(reserved_scratch(), RCX);
	emit_byte(POP_RCX);
	guard_emit_compare(RCX, own_return_address(builder));
	end_guard(builder, EXIT_EXPAND, 0, sizeof(uint64_t));
}

// mov [rsp], register; ret
static bool replaces_return_address(const uint8_t *code)
{
	return (code[0] & ~4) == 0x48 && code[1] == 0x89 && (code[2] & 0xc7) == 4 &&
	       code[3] == 0x24 && code[4] == 0xc3;
}

bool inlining_calls_retpoline(const struct builder *builder, uint64_t target)
{
	uint64_t offset = target - builder->start.address;
	return mode_inlines() && builder->start.object && !builder->version.stack_loaded &&
	       session->scopes[context_scope(builder->version.context)].kind == SCOPE_FUNCTION &&
	       offset < builder->window.size && offset + RETPOLINE_SIZE <= builder->window.size &&
	       replaces_return_address(builder->window.bytes + offset);
}

// The return is an indirect jump that the caller makes.
static void emit_retpoline(struct builder *builder)
{
	emit_spill(0, RCX);
	emit_op(POP_0, 0, in_register(reserved_scratch()));
	branch_emit_scratch_lookup(branch_new_counted_exit(builder, EXIT_RETPOLINE), FF_JMP);
}

static bool ends_retpoline(const struct builder *builder)
{
	const struct inlined_call *call = inlined_call(builder->version.inlined);
	return builder->start.address == call->entry && builder->index == 1 &&
	       replaces_return_address(builder->window.bytes) && !call->is_tail_call &&
	       !call->caller.inlined &&
	       session->scopes[context_scope(call->caller.context)].kind == SCOPE_FUNCTION;
}

void inlining_translate_return(struct builder *builder)
{
	if (ends_retpoline(builder)) {
		emit_retpoline(builder);
		return;
	}
	if (builder->version.depth.pointer) {
		branch_to_engine(builder, EXIT_EXPAND);
		return;
	}
	emit_pop_return_address(builder);
	branch_go_on(
		builder,
		(struct exit){ .target = own_return_address(builder), .kind = EXIT_INLINED_RETURN },
		inlined_continuation(builder->version.inlined), true);
}

static bool is_tail_call(const struct builder *builder)
{
	return !is_call(&builder->step->instruction);
}

static void emit_inlined_call(struct builder *builder, uint32_t callee, uint64_t target)
{
	bool level_is_certain;
	struct inlined_call call = {
		.entry = target,
		.return_address =
			is_tail_call(builder) ? own_return_address(builder) : builder->next_address,
		.caller = builder->version,
		.context = inlined_callee_context(&builder->version, callee, &level_is_certain),
		.is_tail_call = is_tail_call(builder),
	};
	uint32_t arc = inlined_intern(builder->fragment, builder->address, call);
	if (!level_is_certain &&
	    (context_is_nested(call.context) || !call_graph_spares_inlined_test(arc)))
		emit_level_guard(builder, call.context, target);
	if (!call.is_tail_call)
		emit_push_constant(call.return_address, reserved_scratch());
	struct version inside = {
		.context = call.context,
		.inlined = arc,
		.depth.frame = UNKNOWN_DEPTH,
		.weight = promotion_weight_inside(&builder->version),
		.is_hot = true,
	};
	branch_go_on(builder,
		     (struct exit){ .target = target,
				    .kind = EXIT_INLINED_CALL,
				    .is_tail_call = call.is_tail_call },
		     inside, true);
}

// A tail call becomes a call, with the inlined call's return after it.
static void emit_framed_call(struct builder *builder, uint64_t target)
{
	uint32_t exit = branch_new_exit(builder, EXIT_CALL, target);
	builder->has_left = false;
	builder->has_returned = exits[exit].is_tail_call = is_tail_call(builder);
	if (builder->has_returned) {
		emit_padding(JUMP_SIZE); // To be diverted.
		emit_pop_return_address(builder);
	}
	calls_emit_marks(builder->version.inlined, false);
	branch_emit_call(exit);
	calls_emit_marks(builder->version.inlined, true);
}

// Returns the target that a guard has made sure of, or 0 if each target gets its own translation.
static uint64_t emit_dispatch(struct builder *builder, const struct destination *destination)
{
	uint64_t usual = promotion_target_of(builder->address);
	emit_divertible();
	branch_load_destination(builder, destination);
	if (usual && usual != MANY_TARGETS && builder->request.call_form != CALL_DISPATCHED &&
	    (!is_tail_call(builder) || branch_is_tail_call(builder, builder->step, usual))) {
		emit_target_guard(builder, usual);
		return usual;
	}
	branch_emit_scratch_lookup(branch_new_exit(builder, EXIT_DISPATCH, 0), FF_JMP);
	return 0;
}

void inlining_translate_call(struct builder *builder, const struct destination *destination)
{
	const struct version *version = &builder->version;
	builder->has_left = true;
	uint64_t address =
		destination->is_known ? destination->address : emit_dispatch(builder, destination);
	if (!address && !destination->is_known)
		return;
	// A retpoline makes a tail call, for which its function needs a frame.
	bool is_retpoline = inlining_calls_retpoline(builder, address);
	if ((is_tail_call(builder) && version->depth.pointer) ||
	    (is_retpoline && version->inlined)) {
		branch_to_engine(builder, EXIT_EXPAND);
		return;
	}
	struct code_address target = code_address_of(address);
	if (builder->request.call_form == CALL_BY_WEIGHT &&
	    (is_retpoline || promotion_wants_inlining(version))) {
		uint32_t callee = scope_for_call(version->context, builder->address, &target);
		if (promotion_allows_inlining(version, builder->address, callee, &target)) {
			emit_inlined_call(builder, callee, target.address);
			return;
		}
		translations[builder->fragment].keeps_frame = true;
	}
	if (destination->is_known)
		emit_divertible();
	emit_framed_call(builder, target.address);
}
