#include "engine/x86/steps.h"

#include "engine/cache/promotion.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/stack_depth.h"
#include "runtime/memory.h"

#include <string.h>

// A long fragment saves counters and jumps, but copies code that other fragments have, and code
// that will never run. The more code a program has, the more the processor's caches matter instead.
struct length_limit {
	uint64_t from_size; // Of the code so far.
	unsigned steps;	    // A fragment ends at the first conditional branch after so many.
	bool joins;	    // It also ends where another starts.
};

static const struct length_limit length_limits[] = {
	{ 4ul << 20, 8, true },
	{ 1ul << 20, 16, true },
	{ 0, MOST_STEPS, false },
};

// A counter's update takes several cycles and waits for the one before, which would slow a short
// loop. Loops are unrolled to about this many instructions, with one counter for all the copies.
#define UNROLLED_STEPS 32
#define MOST_COPIES 4

_Static_assert(CODE_WINDOW_SIZE < 1 << 10, "a position's offset");
_Static_assert(MOST_PENDING + 3 * MOST_STEPS <= LARGEST_CONSTANT, "progress needs a constant");

static bool watches_branches(void)
{
	return branch_is_watched() || session->settings.blocks_per_dump || mode.polls;
}

static bool loops_to_start(const struct builder *builder, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	return instruction->kind == INSTRUCTION_BRANCH &&
	       decode_trailing_number(builder->window.bytes + step->offset, instruction,
				      instruction->immediate_size) ==
		       -(step->offset + instruction->length);
}

// Swapping the borrowed registers on every round would put memory into the loop's critical path.
static bool find_vector_loop(const struct builder *builder, struct step_list *list)
{
	unsigned used = 0, width = WIDTH_NONE;
	for (const struct step *step = list->steps; step < list->steps + list->count - 1; step++) {
		const struct instruction *instruction = &step->instruction;
		if (!is_straight(instruction) ||
		    instruction->traits & (TRAIT_USES_GS | TRAIT_LOADS_STACK) ||
		    (builder->version.inlined && !stack_depth_is_kept(instruction)))
			return false;
		used |= instruction->vectors_read | instruction->vectors_written;
		width = MAX(width, instruction->vector_width);
	}
	if (!used || width == WIDTH_STATE || builder->window.checked || mode_simulates())
		return false;
	list->vector_loop_length = list->count;
	list->vectors_used = used;
	list->vector_width = width;
	return true;
}

static void unroll(const struct builder *builder, struct step_list *list)
{
	unsigned body = list->count, copies = MIN(UNROLLED_STEPS / body, MOST_COPIES);
	for (unsigned i = 0; i < body; i++)
		if (is_call(&list->steps[i].instruction) || list->steps[i].inverted ||
		    list->steps[i].instruction.traits & TRAIT_LOADS_STACK)
			return;
	if (builder->window.checked)
		return;
	for (; copies > 1; copies--) {
		memcpy(list->steps + list->count, list->steps, body * sizeof(struct step));
		list->steps[list->count + body - 1].inverted = false;
		list->steps[list->count - 1].inverted = true;
		list->count += body;
	}
}

static const struct length_limit *present_limit(void)
{
	const struct length_limit *length_limit = length_limits;
	while ((uint64_t)emit_cursor < CACHE_CODE + length_limit->from_size)
		length_limit++;
	return length_limit;
}

static bool can_run(const struct version *version, struct stack_depth *depth,
		    const struct instruction *instruction, const uint8_t *bytes)
{
	if (version->is_hot && instruction->traits & TRAIT_LOADS_STACK)
		return false;
	return !version->inlined || stack_depth_step(depth, instruction, bytes);
}

// Returns whether the fragment goes on after the conditional branch, its latest step.
static bool pass_branch(const struct builder *builder, struct step_list *list)
{
	struct step *step = &list->steps[list->count - 1];
	if (loops_to_start(builder, step)) {
		if (!watches_branches() &&
		    !branch_is_tail_call(builder, step, builder->start.address) &&
		    !list->vector_loop_length && !find_vector_loop(builder, list))
			unroll(builder, list);
	} else if (builder->version.is_hot) {
		uint64_t address = builder->start.address + step->offset,
			 target = branch_target_of(builder, step);
		step->chance_taken = (int16_t)promotion_chance_taken(
			address, target, address + step->instruction.length);
		step->is_followed = step->chance_taken > FULL_WEIGHT / 2 &&
				    !branch_is_tail_call(builder, step, target);
	}
	list->end = step->chance_taken < 0 ? END_UNLIKELY : END_LIKELY;
	return !step->is_followed &&
	       (step->chance_taken >= 0 || list->count < present_limit()->steps);
}

// The same for any step.
static bool pass_step(const struct builder *builder, struct step_list *list)
{
	const struct instruction *instruction = &list->steps[list->count - 1].instruction;
	enum instruction_kind kind = instruction->kind;
	list->end = END_UNLIKELY;
	// The engine books a rare event after its instruction has run.
	if (is_emulated(instruction) || kind == INSTRUCTION_FINAL ||
	    probe_rare_events_of(instruction) || kind == INSTRUCTION_JUMP ||
	    kind == INSTRUCTION_JUMP_INDIRECT || kind == INSTRUCTION_RETURN)
		return false;
	list->end = END_LIKELY;
	if (builder->request.form == FRAGMENT_PRIVATE)
		return false;
	if (kind == INSTRUCTION_BRANCH)
		return pass_branch(builder, list);
	return !builder->version.is_hot || !is_call(instruction);
}

void steps_choose(const struct builder *builder, struct step_list *list)
{
	const struct code_window *window = &builder->window;
	struct stack_depth depth = builder->version.depth;
	// What follows a call that never returns is some other function.
	uint64_t limit =
		builder->start.end ? builder->start.end - builder->start.address : UINT64_MAX;
	bool joins = present_limit()->joins;
	list->count = list->end_offset = list->vector_loop_length = 0;
	list->end = END_UNLIKELY;
	while (list->count < MOST_STEPS && list->end_offset < MIN(limit, window->size)) {
		if (joins && list->count &&
		    cache_find(builder->start.address + list->end_offset, &builder->version))
			return;
		const uint8_t *bytes = window->bytes + list->end_offset;
		const struct instruction *instruction =
			decode(bytes, window->size - list->end_offset);
		if (instruction->kind == INSTRUCTION_TRUNCATED)
			return;
		if (!can_run(&builder->version, &depth, instruction, bytes)) {
			list->end = END_TOO_HOT;
			return;
		}
		struct step *step = &list->steps[list->count++];
		*step = (struct step){ .offset = list->end_offset, .chance_taken = -1 };
		step->instruction = *instruction; // Within the literal, it would be copied twice.
		list->end_offset += instruction->length;
		if (!pass_step(builder, list))
			break;
	}
	if (list->end_offset >= limit)
		list->end = END_UNLIKELY;
}
