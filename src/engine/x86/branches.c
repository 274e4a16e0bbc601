// Translates jumps, calls and returns. A branch starts out aimed at a stub that enters the engine,
// and link.c aims it at its target when it is first taken.
#include "engine/x86/builder.h"

#include "engine/cache/promotion.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/x86/calls.h"
#include "engine/x86/exits.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "engine/x86/trampolines.h"
#include "runtime/map.h"

// How far under the top frame, or over it if that is a tail call, the stack pointer is still its
// own.
#define OWN_STACK_BELOW 4096
#define OWN_STACK_ABOVE 127

// Bytes of fragments that follow each other, after which the next waits until it is reached.
#define LONGEST_CHAIN 4096

static struct map traits; // By a branch's address.

SAVED_STATE
{
	saved_map(&traits);
}

bool branch_note_trait(uint64_t address, enum branch_trait trait)
{
	bool is_news = map_get(&traits, address, 0) != trait;
	map_put(&traits, address, 0, trait);
	return is_news;
}

static bool has_trait(const struct builder *builder, enum branch_trait trait)
{
	return map_get(&traits, builder->address, 0) == trait;
}

static uint32_t new_exit(const struct builder *builder, struct exit exit,
			 const struct version *version)
{
	exit.fragment = builder->fragment;
	exit.position = builder->index;
	exit.is_conditional = builder->step && builder->step->instruction.kind < INSTRUCTION_JUMP;
	exit.length = builder->next_address - builder->address;
	if (builder->version.is_hot)
		exit.version = cache_new_note(version, sizeof(*version));
	return cache_new_exit(exit);
}

uint32_t branch_new_exit(const struct builder *builder, enum exit_kind kind, uint64_t target)
{
	return new_exit(builder, (struct exit){ .target = target, .kind = kind },
			&builder->version);
}

void branch_to_exit(uint32_t exit)
{
	cache_set_patch_point(exit, emit_jump(cache_exit_stub(exit)));
}

void branch_to_engine(const struct builder *builder, enum exit_kind kind)
{
	branch_to_exit(branch_new_exit(builder, kind, 0));
}

// Counts the edge and jumps to a fragment that exists already. Should that die, the jump becomes
// an exit from its first position, since the edge is counted by then.
static void emit_inline_link(const struct builder *builder, uint32_t position, uint32_t target)
{
	// Only this fragment's own code is sure to stay as it is.
	bool flags_dead = target == builder->fragment && translations[target].flags_dead;
	probe_emit_edge(builder->fragment, position, target, flags_dead);
	uint32_t exit = cache_new_exit((struct exit){ .target = session->fragments[target].address,
						      .fragment = target,
						      .kind = EXIT_CONTINUE });
	branch_to_exit(exit);
	cache_link(exit, translations[target].code, target);
}

static bool can_have_follower(const struct builder *builder, uint32_t position)
{
	return emit_cursor - builder->chain_start < LONGEST_CHAIN &&
	       session_pending_at(session, builder->fragment, position) <= MOST_PENDING;
}

void branch_go_on(struct builder *builder, struct exit exit, struct version version, bool is_likely)
{
	uint32_t position = builder->index + (exit.kind != EXIT_CONTINUE);
	uint32_t target = cache_find(exit.target, &version);
	builder->has_left = true;
	if (target && cache_can_join(target, &version))
		emit_inline_link(builder, position, target);
	else if (!target && version.is_hot && is_likely && can_have_follower(builder, position))
		builder->follower =
			(struct translate_request){ exit.target, version, FRAGMENT_FOLLOWER,
						    builder->fragment, position };
	else
		branch_to_exit(new_exit(builder, exit, &version));
}

bool branch_is_predicted(void)
{
	return mode_simulates() && session->settings.simulation.branches;
}

bool branch_is_watched(void)
{
	return session->settings.collect_jumps || branch_is_predicted();
}

void branch_emit_scratch_lookup(uint32_t exit, unsigned extension)
{
	exits[exit].lookup = cache_new_lookup();
	struct operand entry =
		at_base(NO_GPR, (int32_t)(uintptr_t)cache_lookup_entry(exits[exit].lookup, 0));
	entry.index = RCX;
	entry.scale = 3;
	emit_store_u32(in_slot(SLOT_JUMP_SITE), exit);		// mov gs:[jump_site], exit
	emit_op(MOVZX16, RCX, in_register(reserved_scratch())); // movzx ecx, r11w
	emit_align_patch(3);
	emit_op(GROUP_FF, extension, entry); // jmp or call [table+rcx*8]
	cache_set_patch_point(exit, emit_cursor - 4);
}

void branch_emit_lookup(uint32_t exit, unsigned extension)
{
	emit_op(MOV_LOAD, reserved_scratch(), in_register(RCX));
	branch_emit_scratch_lookup(exit, extension);
}

uint32_t branch_new_counted_exit(const struct builder *builder, enum exit_kind kind)
{
	uint32_t exit = branch_new_exit(builder, kind, 0);
	exits[exit].counter = probe_emit_edge(builder->fragment, builder->index + 1, 0, false);
	return exit;
}

static void emit_switch(const struct builder *builder)
{
	branch_emit_scratch_lookup(branch_new_counted_exit(builder, EXIT_SWITCH), FF_JMP);
}

// Enters the engine only if the stack pointer has left the top frame.
static void emit_switch_test(const struct builder *builder)
{
	emit_save_flags();
	emit_op(MOV_LOAD, RCX, in_slot(SLOT_TOP));		 // mov rcx, gs:[top]
	EMIT_BYTES(0x48, 0x0f, 0xba, 0x21, FRAME_NO_RETURN_BIT); // bt qword [rcx], no_return
	emit_op(MOV_LOAD, RCX, at_base(RCX, FRAME_STACK));	 // mov rcx, [rcx+stack]
	uint8_t *is_call = emit_short_jump(JAE_SHORT);
	emit_op(LEA, RCX, at_base(RCX, OWN_STACK_ABOVE)); // lea rcx, [rcx+above]
	emit_short_target(is_call);
	EMIT_BYTES(0x48, 0x29, 0xe1, 0x48, 0x81, 0xf9); // sub rcx, rsp; cmp rcx, below
	emit_u32(OWN_STACK_BELOW);
	uint8_t *is_own = emit_branch(JB_SHORT & 15, emit_cursor); // Simulation makes this far.
	emit_restore_flags();
	emit_switch(builder);
	patch_branch(is_own, emit_cursor);
	emit_restore_flags();
}

static void emit_indirect_jump(const struct builder *builder)
{
	if (builder->version.stack_loaded && !has_trait(builder, BRANCH_STAYS_IN_FRAME)) {
		emit_switch(builder);
		return;
	}
	if (builder->version.stack_loaded)
		emit_switch_test(builder);
	branch_emit_scratch_lookup(branch_new_counted_exit(builder, EXIT_HASHED_JUMP), FF_JMP);
}

static void emit_indirect_call(const struct builder *builder)
{
	if (has_trait(builder, BRANCH_HAS_MANY_TARGETS)) {
		branch_emit_scratch_lookup(branch_new_exit(builder, EXIT_HASHED_CALL, 0), FF_CALL);
	} else {
		uint32_t exit = branch_new_exit(builder, EXIT_CHAINED_CALL, 0);
		cache_set_patch_point(exit, emit_call(cache_exit_stub(exit)));
	}
	calls_emit_landing();
}

void branch_emit_call(uint32_t exit)
{
	uint32_t arc = exits[exit].arc = cache_new_call_arc(exit, 0);
	calls_emit_load_record(arc);
	cache_set_patch_point(exit, emit_call(cache_exit_stub(exit)));
	cache_set_landing(arc, emit_cursor, exits[exit].fragment);
	calls_emit_landing();
}

// Such a call only reads the instruction pointer; no return will come.
static bool calls_next_instruction(const struct builder *builder, uint64_t target)
{
	return builder->step->instruction.kind == INSTRUCTION_CALL &&
	       target == builder->next_address && !(builder->position->flags & POSITION_PLT_COST) &&
	       !code_address_of(target).is_entry;
}

static void translate_call(struct builder *builder)
{
	struct destination destination = branch_destination(builder);
	if (destination.is_known && calls_next_instruction(builder, destination.address)) {
		emit_push_constant(destination.address, reserved_scratch());
		return;
	}
	if (builder->version.is_hot) {
		inlining_translate_call(builder, &destination);
		return;
	}
	if (destination.is_known && inlining_calls_retpoline(builder, destination.address)) {
		builder->has_left = true;
		branch_to_engine(builder, EXIT_PROMOTED);
		return;
	}
	emit_divertible();
	if (destination.is_known) {
		branch_emit_call(branch_new_exit(builder, EXIT_CALL, destination.address));
	} else {
		branch_load_destination(builder, &destination);
		emit_indirect_call(builder);
	}
}

static void translate_direct_jump(struct builder *builder, const struct destination *destination)
{
	struct exit exit = { .target = destination->address, .kind = EXIT_JUMP };
	// Most cold jumps lead to new code, and the link finds out whether they are calls.
	bool may_go_on = builder->version.is_hot ||
			 (!branch_is_watched() && cache_find(exit.target, &builder->version));
	if (may_go_on && !branch_is_tail_call(builder, builder->step, exit.target))
		branch_go_on(builder, exit, builder->version, true);
	else if (builder->version.inlined)
		inlining_translate_call(builder, destination);
	else
		branch_to_exit(branch_new_exit(builder, EXIT_JUMP, exit.target));
}

static void translate_jump(struct builder *builder)
{
	struct destination destination = branch_destination(builder);
	builder->has_left = true;
	if (destination.is_known) {
		translate_direct_jump(builder, &destination);
	} else if (builder->version.inlined && promotion_target_of(builder->address)) {
		// With a translation for each target, a training run would know of some of its
		// jumps only.
		if (session->settings.collect_jumps_to_entry)
			branch_to_engine(builder, EXIT_EXPAND);
		else
			inlining_translate_call(builder, &destination);
	} else {
		branch_load_destination(builder, &destination);
		emit_indirect_jump(builder);
	}
}

// Leaves by one side of the conditional branch in hand, and shares the weight between the two.
static void emit_side_exit(struct builder *builder, bool is_taken)
{
	const struct step *step = builder->step;
	uint64_t target = branch_target_of(builder, step);
	struct version leaving = builder->version;
	// All the weight that enters a loop goes round it, and leaves it too.
	if (leaving.is_hot && target > builder->address) {
		int taken = step->chance_taken < 0 ? FULL_WEIGHT / 2 : step->chance_taken;
		leaving.weight =
			leaving.weight * (is_taken ? taken : FULL_WEIGHT - taken) / FULL_WEIGHT;
		builder->version.weight -= leaving.weight;
	}
	struct exit exit = { .target = is_taken ? target : builder->next_address,
			     .kind = is_taken ? EXIT_JUMP : EXIT_FALL_THROUGH };
	uint32_t index = new_exit(builder, exit, &leaving);
	cache_set_patch_point(index, emit_branch(step->instruction.condition ^ !is_taken,
						 cache_exit_stub(index)));
}

// A loop's branch is most likely taken, so its counter goes in line, with no second jump.
static bool emit_loop_branch(const struct builder *builder)
{
	uint64_t start = builder->start.address;
	if (branch_target_of(builder, builder->step) != start || branch_is_watched() ||
	    cache_find(start, &builder->version) != builder->fragment ||
	    !cache_can_join(builder->fragment, &builder->version) ||
	    branch_is_tail_call(builder, builder->step, start))
		return false;
	uint32_t fragment = builder->fragment;
	uint8_t *not_taken = emit_short_jump(0x70 | (builder->step->instruction.condition ^ 1));
	if (builder->index + 1 == builder->vector_loop_length) {
		probe_emit_vector_loop(fragment, builder->index + 1, builder->total_parked);
		emit_jump(translations[fragment].code + cache_position(fragment, 0)->host_offset);
	} else {
		emit_inline_link(builder, builder->index + 1, fragment);
	}
	emit_short_target(not_taken);
	return true;
}

static void translate_conditional(struct builder *builder)
{
	const struct step *step = builder->step;
	builder->position->is_conditional = true;
	if (step->inverted || step->is_followed)
		emit_side_exit(builder, false);
	else if (!emit_loop_branch(builder))
		emit_side_exit(builder, true);
	if (step->is_followed)
		branch_go_on(builder,
			     (struct exit){ .target = branch_target_of(builder, step),
					    .kind = EXIT_JUMP },
			     builder->version, true);
}

static void translate_short_branch(const struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	uint8_t opcode = builder->bytes[instruction->length - 2];
	if (instruction->traits & TRAIT_SHORT_ADDRESS)
		emit_byte(0x67);
	uint8_t *taken = emit_short_jump(opcode), *not_taken = emit_short_jump(JMP_SHORT);
	emit_short_target(taken);
	enum exit_kind kind = opcode == JRCXZ ? EXIT_JUMP : EXIT_LOOP;
	branch_to_exit(branch_new_exit(builder, kind, branch_target_of(builder, builder->step)));
	emit_short_target(not_taken);
}

// It has switched coroutines before, so no frame of this stack is likely to match.
static void emit_switching_return(const struct builder *builder)
{
	emit_op(MOV_LOAD, reserved_scratch(), at_base(RSP, 0));
	emit_spill(0, RCX);
	emit_store_u32(in_slot(SLOT_JUMP_SITE), branch_new_counted_exit(builder, EXIT_RETURN));
	exits_emit_jump_to(trampoline_lookup_miss);
}

static void translate_return(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	uint16_t popped =
		decode_trailing_number(builder->bytes, instruction, instruction->immediate_size);
	builder->has_left = true;
	if (builder->version.stack_loaded && !popped && has_trait(builder, BRANCH_SWITCHES_STACKS))
		emit_switching_return(builder);
	else if (!builder->version.inlined)
		calls_emit_return(branch_new_exit(builder, EXIT_RETURN, popped),
				  builder->version.context, !builder->version.stack_loaded);
	else if (popped)
		branch_to_engine(builder, EXIT_EXPAND);
	else
		inlining_translate_return(builder);
}

void branch_translate(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	switch (instruction->kind) {
	case INSTRUCTION_BRANCH:
		(builder->request.known_target ? translate_jump : translate_conditional)(builder);
		break;
	case INSTRUCTION_SHORT_BRANCH:
		translate_short_branch(builder);
		break;
	case INSTRUCTION_JUMP:
	case INSTRUCTION_JUMP_INDIRECT:
		translate_jump(builder);
		break;
	case INSTRUCTION_CALL:
	case INSTRUCTION_CALL_INDIRECT:
		translate_call(builder);
		break;
	default:
		translate_return(builder);
	}
}
