#include "probes/simulation/live_flags.h"

#include "engine/linux/mapping_table.h"
#include "runtime/memory.h"

// How far beyond the fragment to look for the instruction that sets the flags again.
#define MOST_INSTRUCTIONS_AHEAD 24
#define MOST_JUMPS_AHEAD 2

static bool is_direct(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_CALL;
}

// The object's translations are dropped if this code changes. That is too dear for code that has
// been patched before, and so will be again.
static bool read_constant_code(uint64_t address, uint32_t object, struct code_window *window)
{
	const struct mapping *mapping = mapping_at(address);
	uint64_t word;
	if (!mapping || mapping->object != object || mapping->flags & MAPPING_WAS_WRITABLE ||
	    !watch_read_constant(align_down(address, sizeof(word)), object, &word))
		return false;
	watch_read_code(address, window);
	window->size = MIN(window->size, mapping->end - address);
	return true;
}

// A PLT stub passes no flags on, since the dynamic linker's resolver would not keep them.
static unsigned live_at(uint64_t address, uint32_t object, unsigned jumps_left)
{
	struct code_window window;
	if (!read_constant_code(address, object, &window))
		return FLAGS_ALL;
	if (code_address_of(address).flags & RANGE_PLT)
		return 0;
	unsigned kept = FLAGS_ALL;
	for (size_t i = 0, offset = 0; kept && i < MOST_INSTRUCTIONS_AHEAD && offset < window.size;
	     i++) {
		const uint8_t *bytes = window.bytes + offset;
		const struct instruction *instruction = decode(bytes, window.size - offset);
		struct effects effects = decode_effects(instruction);
		offset += instruction->length;
		if (is_direct(instruction) && jumps_left)
			return kept &
			       live_at(address + offset +
					       decode_trailing_number(bytes, instruction,
								      instruction->immediate_size),
				       object, jumps_left - 1);
		if (effects.reads_flags || !is_straight(instruction))
			break;
		kept &= ~effects.flags_killed;
	}
	return kept;
}

static unsigned live_before(const struct builder *builder, unsigned index, unsigned live_after)
{
	const struct step *step = &builder->steps[index];
	const struct effects *effects = &builder->effects[index];
	if (builder->window.checked || effects->reads_flags)
		return FLAGS_ALL;
	if (is_direct(&step->instruction))
		return live_at(branch_target_of(builder, step), builder->start.object,
			       MOST_JUMPS_AHEAD);
	return is_straight(&step->instruction) ? live_after & ~effects->flags_killed : FLAGS_ALL;
}

bool live_flags_at(uint64_t address, uint32_t object)
{
	return live_at(address, object, MOST_JUMPS_AHEAD);
}

void live_flags_find(const struct builder *builder, bool *are_live)
{
	unsigned count = builder->step_count, live = FLAGS_ALL;
	if (count && is_straight(&builder->steps[count - 1].instruction)) {
		const struct step *last = &builder->steps[count - 1];
		live = live_at(builder->start.address + last->offset + last->instruction.length,
			       builder->start.object, MOST_JUMPS_AHEAD);
	}
	are_live[count] = live;
	for (unsigned i = count; i--;) {
		live = live_before(builder, i, live);
		are_live[i] = live;
	}
}
