#include "probes/cycles/loop.h"

#include "engine/linux/mapping_table.h"
#include "engine/x86/host.h"
#include "runtime/memory.h"

#define LONGEST_LOOP_SIZE 4096
#define MOST_BRANCHES 24 // With more, the path that is traced is hardly the one that runs.

static struct {
	uint64_t start, size;
	uint8_t bytes[CODE_WINDOW_SIZE + 2 * LONGEST_LOOP_SIZE];
} code;

void loop_read_code(const struct builder *builder)
{
	uint64_t address = builder->start.address;
	const struct mapping *mapping = mapping_at(address);
	code.size = 0;
	if (!mapping || mapping->flags & MAPPING_ON_DEMAND)
		return;
	code.start = address - MIN(address - mapping->start, LONGEST_LOOP_SIZE);
	size_t size = MIN(mapping->end - code.start, sizeof(code.bytes));
	if (host_read_code(code.bytes, code.start, size) == 0)
		code.size = size;
}

// Returns NULL if the code does not reach that far. Leaves out the effects.
static const struct instruction *read_step(uint64_t address, struct loop_step *step)
{
	uint64_t offset = address - code.start;
	if (offset >= code.size)
		return NULL;
	const struct instruction *instruction = decode(code.bytes + offset, code.size - offset);
	step->address = address;
	step->kind = instruction->kind;
	step->length = instruction->length;
	step->target = 0;
	if (step->kind == INSTRUCTION_BRANCH || step->kind == INSTRUCTION_JUMP)
		step->target = address + step->length +
			       decode_trailing_number(code.bytes + offset, instruction,
						      instruction->immediate_size);
	return instruction;
}

static bool goes_back(const struct loop_step *step)
{
	return step->target && step->target <= step->address;
}

// Where control goes if no conditional branch is taken; 0 if that is unknown, or lies behind.
static uint64_t next_after(const struct loop_step *step)
{
	if (step->kind == INSTRUCTION_JUMP)
		return goes_back(step) ? 0 : step->target;
	if (step->kind == INSTRUCTION_JUMP_INDIRECT || step->kind == INSTRUCTION_FINAL ||
	    step->kind >= INSTRUCTION_RETURN)
		return 0;
	return step->address + step->length;
}

uint64_t loop_find_end(uint64_t address)
{
	for (struct loop_step step; read_step(address, &step); address = next_after(&step))
		if (goes_back(&step))
			return address + step.length - step.target <= LONGEST_LOOP_SIZE ? address
											: 0;
	return 0;
}

// The path has come to a dead end. Cuts it back to the branch that leads least far beyond that, and
// returns the branch's target; or 0.
static uint64_t turn_off(struct loop *loop, uint64_t end)
{
	uint64_t dead_end = loop->steps[loop->count - 1].address, nearest = end + 1;
	for (unsigned i = loop->count; i--;) {
		uint64_t target = loop->steps[i].target;
		if (target > dead_end && target < nearest) {
			nearest = target;
			loop->count = i + 1;
		}
	}
	return nearest <= end ? nearest : 0;
}

void loop_trace(uint64_t end, struct loop *loop)
{
	struct loop_step last;
	uint64_t head = read_step(end, &last) ? last.target : 0;
	loop->count = 0;
	unsigned branches = 0;
	for (uint64_t address = head; loop->count < LONGEST_LOOP && branches < MOST_BRANCHES;) {
		struct loop_step *step = &loop->steps[loop->count++];
		const struct instruction *instruction = read_step(address, step);
		if (!instruction)
			break;
		step->effects = decode_effects(instruction);
		if (address == end)
			return;
		if (step->kind == INSTRUCTION_BRANCH && goes_back(step) && step->target > head)
			break; // It has a loop inside.
		branches += step->kind >= INSTRUCTION_BRANCH;
		address = next_after(step);
		if (!address || address > end)
			address = turn_off(loop, end);
	}
	loop->count = 0;
}
