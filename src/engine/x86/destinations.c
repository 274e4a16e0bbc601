// Finds where a jump or a call goes, through a PLT stub if need be.
#include "engine/x86/builder.h"

#include "engine/guest_memory.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"

#include <string.h>

uint64_t branch_target_of(const struct builder *builder, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	return builder->start.address + step->offset + instruction->length +
	       decode_trailing_number(builder->window.bytes + step->offset, instruction,
				      instruction->immediate_size);
}

bool branch_is_tail_call(const struct builder *builder, const struct step *step, uint64_t target)
{
	struct code_address site = code_address_of(builder->start.address + step->offset);
	struct code_address code = code_address_of(target);
	return jump_is_call(builder->version.context, &site, &code);
}

struct plt_stub branch_folded_plt_stub(const struct builder *builder, const struct step *step)
{
	static const uint8_t endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa }, jump[] = { 0xff, 0x25 };
	struct plt_stub none = { 0 };
	if (step->instruction.kind != INSTRUCTION_JUMP &&
	    step->instruction.kind != INSTRUCTION_CALL)
		return none;
	uint8_t bytes[11];
	uint64_t start = branch_target_of(builder, step);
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

static struct destination through_table(const struct builder *builder, uint64_t reader,
					uint64_t entry)
{
	struct destination destination = { .table_entry = entry, .reader = reader };
	destination.is_known =
		!branch_is_predicted() &&
		watch_read_constant(entry, builder->start.object, &destination.address);
	return destination;
}

// A branch to a PLT stub becomes the stub's own indirect branch.
struct destination branch_destination(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	struct plt_stub stub = branch_folded_plt_stub(builder, builder->step);
	builder->position->flags |= stub.instructions;
	if (builder->request.known_target)
		return (struct destination){ builder->request.known_target, true };
	if (stub.instructions)
		return through_table(builder, stub.jump, stub.table_entry);
	if (instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CALL)
		return (struct destination){ branch_target_of(builder, builder->step), true };
	if ((instruction->traits & (TRAIT_RIP_RELATIVE | TRAIT_USES_GS)) == TRAIT_RIP_RELATIVE &&
	    !instruction->segment_prefix && !(builder->start.flags & RANGE_PLT) &&
	    !builder->version.stack_loaded)
		return through_table(builder, builder->address,
				     rewrite_rip_relative_address(builder));
	return (struct destination){ .reader = builder->address };
}

void branch_load_destination(struct builder *builder, const struct destination *destination)
{
	// This comes first, since it is long enough to be diverted.
	emit_spill(0, RCX);
	if (destination->table_entry)
		rewrite_load_target_from(destination->table_entry);
	else
		rewrite_load_target(builder);
	if (!branch_is_predicted())
		return;
	emit_op(MOV_LOAD, RCX, in_register(reserved_scratch()));
	probe_emit_indirect(builder, destination->reader);
	emit_op(MOV_LOAD, reserved_scratch(), in_register(RCX));
	emit_unspill(0, RCX);
}
