// A fragment runs straight through conditional branches and calls, so it keeps the compiler's
// layout. Fragments may overlap, and are never split.
#include "engine/x86/translate.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/selector.h"
#include "engine/x86/builder.h"
#include "engine/x86/calls.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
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

_Static_assert(CODE_WINDOW_SIZE < 1 << 13, "a position's offset");
_Static_assert(MOST_PENDING + 3 * MOST_STEPS <= LARGEST_CONSTANT, "progress needs a constant");

struct step_list {
	struct step steps[MOST_STEPS];
	unsigned count;
	unsigned end_offset;
	bool continues; // Control can reach the end.

	// A loop of one block that uses the borrowed registers, and how it uses them.
	unsigned vector_loop_length, vectors_used;
	enum vector_width vector_width;
};

static bool is_branch(const struct instruction *instruction)
{
	return instruction->kind >= INSTRUCTION_BRANCH && instruction->kind <= INSTRUCTION_RETURN;
}

static bool is_emulated(const struct instruction *instruction)
{
	return instruction->kind > INSTRUCTION_RETURN;
}

static bool never_continues(const struct instruction *instruction)
{
	return instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_RETURN ||
	       instruction->kind == INSTRUCTION_JUMP_INDIRECT;
}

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
		    instruction->traits & (TRAIT_USES_GS | TRAIT_LOADS_STACK))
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

static void choose_steps(const struct builder *builder, struct step_list *list)
{
	const struct code_window *window = &builder->window;
	// What follows a call that never returns is some other function.
	uint64_t limit =
		builder->start.end ? builder->start.end - builder->start.address : UINT64_MAX;
	list->count = list->end_offset = list->vector_loop_length = 0;
	list->continues = true;
	const struct length_limit *length_limit = present_limit();
	while (list->count < MOST_STEPS && list->end_offset < MIN(limit, window->size)) {
		if (length_limit->joins && list->count &&
		    cache_find(builder->start.address + list->end_offset, builder->context,
			       builder->stack_loaded))
			return;
		const struct instruction *instruction =
			decode(window->bytes + list->end_offset, window->size - list->end_offset);
		if (instruction->kind == INSTRUCTION_TRUNCATED)
			return;
		struct step *step = &list->steps[list->count++];
		*step = (struct step){ *instruction, list->end_offset, false };
		list->end_offset += instruction->length;
		list->continues = !never_continues(instruction);
		if (!list->continues || is_emulated(instruction) ||
		    instruction->kind == INSTRUCTION_FINAL)
			return;
		// The engine books a rare event after its instruction has run.
		if (probe_rare_events_of(instruction))
			return;
		// The steps so far are then the body of a loop.
		if (loops_to_start(builder, step) && !watches_branches() &&
		    !jump_is_call(builder->context, &builder->start, &builder->start) &&
		    !list->vector_loop_length && !find_vector_loop(builder, list))
			unroll(builder, list);
		if (instruction->kind == INSTRUCTION_BRANCH && list->count >= length_limit->steps)
			return;
	}
}

// How many leading instructions run before the flags are set again, if none of them could reveal
// the old ones; 0 if the flags are live. A fault reveals them, so no access to memory may come
// first.
static unsigned steps_with_dead_flags(const struct builder *builder, const struct step_list *list)
{
	for (unsigned i = 0; i < list->count && !builder->window.checked; i++) {
		unsigned traits = list->steps[i].instruction.traits;
		if (traits & TRAIT_KILLS_FLAGS)
			return i + 1;
		if (!(traits & TRAIT_IGNORES_FLAGS))
			break;
	}
	return 0;
}

// After such an instruction, the code that follows may have been rewritten.
static bool may_change_code(const struct instruction *instruction)
{
	return instruction->traits & TRAIT_STORES;
}

static void emit_restore_after_check(void)
{
	emit_restore_flags();
	emit_unspill(0, RCX);
}

// Compares the program's code with what was translated, up to the next instruction that stores.
static void emit_check(struct builder *builder, const struct step_list *list)
{
	const struct step *last = builder->step;
	while (last + 1 < list->steps + list->count && !may_change_code(&last->instruction))
		last++;
	int32_t size = last->offset + last->instruction.length - builder->step->offset;

	reserved_prepare_exit(builder);
	rewrite_reclaim_vectors(builder);
	struct aside stale = cache_begin_cold_code(32);
	emit_restore_after_check();
	branch_to_engine(builder, EXIT_STALE);
	emit_end_aside(stale);

	emit_spill(0, RCX);
	emit_save_flags();
	emit_load_constant(RCX, builder->address);
	int32_t width = size < 4 ? 1 : 4;
	for (int32_t done = 0; done < size; done += width) {
		int32_t at = MIN(done, size - width);
		emit_op(width == 1 ? 0x80 : 0x81, 7, at_base(RCX, at)); // cmp [rcx+at], bytes
		emit_bytes(builder->bytes + at, width);
		emit_branch(JNE_SHORT & 15, stale.start);
	}
	emit_restore_after_check();
}

static void move_to(struct builder *builder, unsigned index, unsigned offset, unsigned length)
{
	builder->index = index;
	builder->position = cache_position(builder->fragment, index);
	builder->bytes = builder->window.bytes + offset;
	builder->address = builder->start.address + offset;
	builder->next_address = builder->address + length;
	*builder->position = (struct position){
		.offset = offset,
		.host_offset = NO_HOST_OFFSET,
		.flags = builder->stack_loaded ? POSITION_STACK_LOADED : 0,
	};
}

static void mark_position(const struct builder *builder)
{
	INVARIANT(emit_cursor - translations[builder->fragment].code < NO_HOST_OFFSET);
	builder->position->host_offset = emit_cursor - translations[builder->fragment].code;
	builder->position->flags_parked = builder->flags_parked;
	if (builder->total_parked)
		builder->position->flags |= POSITION_TOTAL_PARKED;
}

static enum exit_kind exit_for_emulation(const struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (instruction->kind == INSTRUCTION_INTERRUPT &&
	    builder->bytes[instruction->length - 1] == 0x80)
		return EXIT_INT80;
	return instruction->kind == INSTRUCTION_SYSCALL ? EXIT_SYSCALL : EXIT_EMULATE;
}

// Counts down a field of the slot, and enters the engine when it is zero.
static void emit_countdown(const struct builder *builder, int32_t field, enum exit_kind kind)
{
	struct operand left = in_slot(field);
	emit_spill(0, RCX);
	emit_op(MOV_LOAD, RCX, left); // mov rcx, gs:[left]
	uint8_t *due = emit_short_jump(JRCXZ);
	emit_op(LEA, RCX, at_base(RCX, -1)); // lea rcx, [rcx-1]
	emit_op(MOV_STORE, RCX, left);	     // mov gs:[left], rcx
	uint8_t *not_due = emit_short_jump(JMP_SHORT);
	emit_short_target(due);
	emit_unspill(0, RCX);
	branch_to_engine(builder, kind);
	emit_short_target(not_due);
	emit_unspill(0, RCX);
}

static bool is_pause(const struct builder *builder)
{
	return builder->step->instruction.length == 2 && !memcmp(builder->bytes, "\xf3\x90", 2);
}

// Only a branch that goes forward by a fixed distance, or returns, cannot close a loop by itself.
static bool is_polling_point(const struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (is_call(instruction) || instruction->kind == INSTRUCTION_JUMP_INDIRECT)
		return true;
	return is_branch(instruction) && instruction->kind != INSTRUCTION_RETURN &&
	       decode_trailing_number(builder->bytes, instruction, instruction->immediate_size) < 0;
}

static void emit_countdowns(struct builder *builder)
{
	if (mode.polls && is_pause(builder)) {
		reserved_prepare_exit(builder);
		rewrite_reclaim_vectors(builder);
		emit_countdown(builder, offsetof(struct slot, pauses_left), EXIT_POLL);
	}
	if (is_branch(&builder->step->instruction) && session->settings.blocks_per_dump &&
	    mode_counts())
		emit_countdown(builder, offsetof(struct slot, blocks_left), EXIT_PERIOD);
	if (mode.polls && is_polling_point(builder))
		emit_countdown(builder, offsetof(struct slot, points_left), EXIT_POLL);
}

static void translate_instruction(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (is_branch(instruction)) {
		builder->position->ends_block = true;
		branch_translate(builder);
		return;
	}
	uint8_t *start = emit_cursor;
	reserved_lend(builder);
	if (!is_emulated(instruction) && rewrite_instruction(builder)) {
		reserved_reclaim(builder);
		return;
	}
	emit_cursor = start;
	rewrite_reclaim_vectors(builder);
	branch_to_engine(builder, exit_for_emulation(builder));
}

static void translate_step(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (mode_simulates())
		probe_emit_before_step(builder);
	reserved_prepare(builder);
	rewrite_prepare_vectors(builder);
	emit_countdowns(builder);
	mark_position(builder);
	translate_instruction(builder);
	if (mode_simulates())
		probe_emit_after_step(builder);
	if (instruction->traits & TRAIT_LOADS_STACK)
		builder->stack_loaded = true;
}

static bool is_selector(const struct builder *builder)
{
	return session->scopes[context_scope(builder->context)].kind == SCOPE_SELECTOR;
}

static void translate_steps(struct builder *builder, const struct step_list *list,
			    unsigned dead_flags)
{
	builder->vector_loop_length = list->vector_loop_length;
	if (list->vector_loop_length)
		rewrite_lend_vectors(builder, list->vectors_used, 0, list->vector_width);
	for (unsigned i = 0; i < list->count; i++) {
		const struct step *step = builder->step = &list->steps[i];
		move_to(builder, i, step->offset, step->instruction.length);
		if (i < dead_flags)
			builder->position->flags |= POSITION_FLAGS_DEAD;
		if (builder->window.checked && (!i || may_change_code(&step[-1].instruction)))
			emit_check(builder, list);
		translate_step(builder);
	}
	move_to(builder, list->count, list->end_offset, 0);
	if (!list->continues)
		return;
	reserved_prepare_exit(builder);
	rewrite_reclaim_vectors(builder);
	mark_position(builder);
	builder->position->detail =
		list->count ? probe_rare_events_of(&builder->step->instruction) : 0;
	if (builder->position->detail) {
		branch_to_engine(builder, EXIT_RARE_EVENT);
	} else if (list->count) {
		branch_continue(builder);
	} else if (is_selector(builder)) {
		selector_emit(builder);
	} else {
		branch_to_engine(builder, EXIT_FETCH_FAULT);
	}
}

static void begin_simulation(struct builder *builder, const struct translate_request *request)
{
	for (unsigned i = 0; i < builder->step_count; i++) {
		unsigned offset = builder->steps[i].offset;
		builder->effects[i] = decode_effects(
			decode(builder->window.bytes + offset, builder->window.size - offset));
	}
	probe_begin_fragment(builder, request->source, request->position);
}

uint32_t translate(struct translate_request request)
{
	static struct builder builder;
	static struct step_list list;
	struct table_counts *count = &session->count;
	uint32_t fragment = table_next_row(&count->fragments, MAX_FRAGMENTS, "fragments");
	uint32_t first_position = table_next_row(&count->positions, MAX_POSITIONS, "instructions");

	builder.fragment = fragment;
	builder.step = NULL;
	builder.lent_gprs = 0;
	builder.context = request.context;
	builder.start = code_address_of(request.address);
	builder.stack_loaded = request.stack_loaded;
	watch_read_code(request.address, &builder.window);
	if (is_selector(&builder))
		builder.window.size = 0;
	choose_steps(&builder, &list);
	builder.steps = list.steps;
	builder.step_count = list.count;
	unsigned dead_flags = steps_with_dead_flags(&builder, &list);

	session->fragments[fragment] = (struct fragment){
		.address = request.address,
		.context = request.context,
		.object = builder.start.object,
		.first_position = first_position,
		.length = list.count,
		.pending = request.source
				   ? session_pending_at(session, request.source, request.position)
				   : 0,
	};
	if (mode_simulates())
		begin_simulation(&builder, &request);
	struct translation *translation = &translations[fragment];
	*translation = (struct translation){ .size = list.end_offset,
					     .is_head = request.form != FRAGMENT_DERIVED,
					     .flags_dead = dead_flags };
	if (request.form == FRAGMENT_ENTRY)
		calls_emit_prologue(fragment, request.context);
	else if (request.form == FRAGMENT_DERIVED)
		emit_align(16);
	translation->code = emit_cursor;
	cache_add(fragment, request.stack_loaded);
	translate_steps(&builder, &list, dead_flags);
	rewrite_reclaim_vectors(&builder);
	INVARIANT(emit_cursor <= (uint8_t *)CACHE_END &&
		  first_position + list.count < MAX_POSITIONS);

	table_publish_row(&count->positions, first_position + list.count);
	table_publish_row(&count->fragments, fragment);
	return fragment;
}

uint32_t translate_head(uint64_t address, uint32_t context, bool stack_loaded)
{
	uint32_t fragment = cache_find(address, context, stack_loaded);
	if (fragment && translations[fragment].is_head)
		return fragment;
	return translate(
		(struct translate_request){ address, context, FRAGMENT_HEAD, stack_loaded });
}

uint32_t translate_entry(uint64_t address, uint32_t context)
{
	uint32_t fragment = cache_find(address, context, false);
	if (fragment && translations[fragment].prologue_size)
		return fragment;
	return translate((struct translate_request){ address, context, FRAGMENT_ENTRY });
}
