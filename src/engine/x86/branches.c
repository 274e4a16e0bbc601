// Translates jumps, calls and returns. A branch starts out aimed at a stub that enters the engine,
// and link.c aims it at its target when it is first taken.
#include "engine/x86/builder.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/x86/calls.h"
#include "engine/x86/probe_code.h"
#include "runtime/map.h"

#include <string.h>

// How far under the top frame, or over it if that is a tail call, the stack pointer is still its
// own.
#define OWN_STACK_BELOW 4096
#define OWN_STACK_ABOVE 127

static struct map use_lookup; // Addresses of indirect branches.

bool branch_note_lookup(uint64_t address)
{
	bool is_news = !map_get(&use_lookup, address, 0);
	map_put(&use_lookup, address, 0, 1);
	return is_news;
}

uint32_t branch_new_exit(const struct builder *builder, enum exit_kind kind, uint64_t target)
{
	return cache_new_exit((struct exit){
		.target = target,
		.fragment = builder->fragment,
		.position = builder->index,
		.kind = kind,
		.is_conditional =
			builder->step && builder->step->instruction.kind < INSTRUCTION_JUMP,
		.length = builder->next_address - builder->address,
	});
}

static void emit_exit_jump(uint32_t exit)
{
	cache_set_patch_point(exit, emit_jump(cache_exit_stub(exit)));
}

void branch_to_engine(const struct builder *builder, enum exit_kind kind)
{
	emit_exit_jump(branch_new_exit(builder, kind, 0));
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
	emit_exit_jump(exit);
	cache_link(exit, translations[target].code, target);
}

void branch_continue(const struct builder *builder)
{
	uint32_t target = cache_find(builder->address, builder->context, builder->stack_loaded);
	if (target)
		emit_inline_link(builder, builder->index, target);
	else
		emit_exit_jump(branch_new_exit(builder, EXIT_CONTINUE, builder->address));
}

static uint64_t target_of(const struct builder *builder, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	return builder->start.address + step->offset + instruction->length +
	       decode_trailing_number(builder->window.bytes + step->offset, instruction,
				      instruction->immediate_size);
}

static uint64_t direct_target(const struct builder *builder)
{
	return target_of(builder, builder->step);
}

bool branch_is_predicted(void)
{
	return mode_simulates() && simulation_predicts(&session->settings.simulation);
}

bool branch_is_watched(void)
{
	return session->settings.collect_jumps || branch_is_predicted();
}

// The fragment that a plain jump to the address would enter, if there is one yet.
static uint32_t existing_target(const struct builder *builder, uint64_t address)
{
	uint32_t target = cache_find(address, builder->context, builder->stack_loaded);
	if (!target || branch_is_watched())
		return 0;
	struct code_address site = code_address_of(builder->address),
			    code = code_address_of(address);
	return jump_is_call(builder->context, &site, &code) ? 0 : target;
}

struct plt_stub branch_folded_plt_stub(const struct builder *builder, const struct step *step)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa }, jump[] = { 0xff, 0x25 };
	struct plt_stub none = { 0 };
	if (step->instruction.kind != INSTRUCTION_JUMP &&
	    step->instruction.kind != INSTRUCTION_CALL)
		return none;
	uint8_t bytes[11];
	uint64_t start = target_of(builder, step);
	if (!(code_address_of(start).flags & RANGE_PLT) || guest_read(bytes, start, sizeof(bytes)))
		return none;
	bool marked = memcmp(bytes, endbr64, sizeof(endbr64)) == 0;
	size_t first = marked ? sizeof(endbr64) : 0, at = first + (bytes[first] == 0xf2); // bnd
	if (memcmp(bytes + at, jump, sizeof(jump)) != 0)
		return none;
	int32_t displacement;
	memcpy(&displacement, bytes + at + sizeof(jump), sizeof(displacement));
	uint64_t end = start + at + sizeof(jump) + sizeof(displacement);
	return (struct plt_stub){ 1 + marked, start, start + first, end, end + displacement };
}

// Where a jump or call goes: to a known address, or else to one that is now in rcx.
struct destination {
	bool is_known;
	uint64_t address;
};

// `branch` is the address of the instruction that reads the table.
static struct destination through_table(struct builder *builder, uint64_t branch, uint64_t entry)
{
	struct destination destination = { 0 };
	destination.is_known =
		!branch_is_predicted() &&
		watch_read_constant(entry, builder->start.object, &destination.address);
	if (!destination.is_known) {
		rewrite_load_target_from(builder, entry);
		probe_emit_indirect(builder, branch);
	}
	return destination;
}

// A branch to a PLT stub becomes the stub's own indirect branch.
static struct destination destination_of(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CALL) {
		struct plt_stub stub = branch_folded_plt_stub(builder, builder->step);
		builder->position->flags |= stub.instructions;
		return stub.instructions ? through_table(builder, stub.jump, stub.table_entry)
					 : (struct destination){ true, direct_target(builder) };
	}
	if ((instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_USES_GS)) == TRAIT_RIP_RELATIVE &&
	    !instruction->segment_prefix && !(builder->start.flags & RANGE_PLT) &&
	    !builder->stack_loaded)
		return through_table(builder, builder->address,
				     rewrite_rip_relative_address(builder));
	rewrite_load_target(builder);
	probe_emit_indirect(builder, builder->address);
	return (struct destination){ false };
}

void branch_emit_lookup(uint32_t exit, unsigned extension)
{
	exits[exit].lookup = cache_new_lookup();
	struct operand entry =
		at_base(NO_GPR, (int32_t)(uintptr_t)cache_lookup_entry(exits[exit].lookup, 0));
	entry.index = RCX;
	entry.scale = 3;
	emit_store_u32(in_slot(SLOT_JUMP_SITE), exit); // mov gs:[jump_site], exit
	emit_op(MOVZX16, RCX, in_register(RCX));       // movzx ecx, cx
	emit_align_patch(3);
	emit_op(GROUP_FF, extension, entry); // jmp or call [table+rcx*8]
	cache_set_patch_point(exit, emit_cursor - 4);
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
	uint8_t *is_own = emit_short_jump(JB_SHORT);
	emit_restore_flags();
	emit_unspill(0, RCX);
	branch_to_engine(builder, EXIT_SWITCH);
	emit_short_target(is_own);
	emit_restore_flags();
	emit_op(MOV_LOAD, RCX, in_slot(SLOT_TARGET)); // mov rcx, gs:[target]
}

static void emit_indirect_jump(const struct builder *builder)
{
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET)); // mov gs:[target], rcx
	if (builder->stack_loaded && !map_get(&use_lookup, builder->address, 0)) {
		emit_unspill(0, RCX);
		branch_to_engine(builder, EXIT_SWITCH);
		return;
	}
	if (builder->stack_loaded)
		emit_switch_test(builder);
	uint32_t exit = branch_new_exit(builder, EXIT_HASHED_JUMP, 0);
	exits[exit].counter = probe_emit_edge(builder->fragment, builder->index + 1, 0, false);
	branch_emit_lookup(exit, FF_JMP);
}

static void emit_indirect_call(const struct builder *builder)
{
	emit_op(MOV_STORE, RCX, in_slot(SLOT_TARGET)); // mov gs:[target], rcx
	if (map_get(&use_lookup, builder->address, 0)) {
		branch_emit_lookup(branch_new_exit(builder, EXIT_HASHED_CALL, 0), FF_CALL);
	} else {
		uint32_t exit = branch_new_exit(builder, EXIT_CHAINED_CALL, 0);
		cache_set_patch_point(exit, emit_call(cache_exit_stub(exit)));
	}
	calls_emit_landing();
}

static void translate_call(struct builder *builder)
{
	struct destination destination = destination_of(builder);
	uint64_t target = destination.address;
	if (!destination.is_known) {
		emit_indirect_call(builder);
		return;
	}
	if (target == builder->next_address && !(builder->position->flags & POSITION_PLT_COST) &&
	    !code_address_of(target).is_entry) {
		// This only reads the instruction pointer; no return will come.
		emit_spill(0, RCX);
		builder->position->detail = RCX + 1;
		emit_load_constant(RCX, target);
		emit_byte(0x51); // push rcx
		emit_unspill(0, RCX);
		return;
	}
	uint32_t exit = branch_new_exit(builder, EXIT_CALL, target);
	uint32_t arc = exits[exit].arc = cache_new_call_arc(exit, 0);
	calls_emit_load_record(arc);
	cache_set_patch_point(exit, emit_call(cache_exit_stub(exit)));
	cache_call_record(arc)->landing = emit_cursor;
	calls_emit_landing();
}

static void translate_jump(struct builder *builder)
{
	struct destination destination = destination_of(builder);
	uint32_t target = destination.is_known ? existing_target(builder, destination.address) : 0;
	if (target)
		emit_inline_link(builder, builder->index + 1, target);
	else if (destination.is_known)
		emit_exit_jump(branch_new_exit(builder, EXIT_JUMP, destination.address));
	else
		emit_indirect_jump(builder);
}

static void translate_conditional(const struct builder *builder)
{
	unsigned condition = builder->step->instruction.condition;
	uint64_t address = direct_target(builder);
	if (builder->step->inverted) {
		uint32_t exit = branch_new_exit(builder, EXIT_FALL_THROUGH, builder->next_address);
		cache_set_patch_point(exit, emit_branch(condition ^ 1, cache_exit_stub(exit)));
		return;
	}
	// A loop's branch is most likely taken, so its counter goes in line, with no second jump.
	uint32_t target = address == builder->start.address ? existing_target(builder, address) : 0;
	if (target) {
		uint8_t *not_taken = emit_short_jump(0x70 | (condition ^ 1));
		if (builder->index + 1 == builder->vector_loop_length) {
			probe_emit_vector_loop(builder->fragment, builder->index + 1,
					       builder->total_parked);
			emit_jump(translations[target].code +
				  cache_position(target, 0)->host_offset);
		} else {
			emit_inline_link(builder, builder->index + 1, target);
		}
		emit_short_target(not_taken);
		return;
	}
	uint32_t exit = branch_new_exit(builder, EXIT_JUMP, address);
	cache_set_patch_point(exit, emit_branch(condition, cache_exit_stub(exit)));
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
	emit_exit_jump(branch_new_exit(builder, kind, direct_target(builder)));
	emit_short_target(not_taken);
}

void branch_translate(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	switch (instruction->kind) {
	case INSTRUCTION_BRANCH:
		translate_conditional(builder);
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
	default: {
		uint16_t popped = decode_trailing_number(builder->bytes, instruction,
							 instruction->immediate_size);
		calls_emit_return(branch_new_exit(builder, EXIT_RETURN, popped), builder->context,
				  !builder->stack_loaded);
	}
	}
}
