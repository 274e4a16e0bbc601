#include "engine/x86/translate.h"

#include "engine/cache/promotion.h"
#include "engine/callbacks.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/mode.h"
#include "engine/probe.h"
#include "engine/selector.h"
#include "engine/stack/inlined.h"
#include "engine/x86/builder.h"
#include "engine/x86/calls.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "engine/x86/stack_depth.h"
#include "engine/x86/steps.h"
#include "runtime/memory.h"

#include <string.h>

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
		.flags = builder->version.stack_loaded ? POSITION_STACK_LOADED : 0,
	};
	if (builder->version.inlined)
		cache_hot_notes(builder->fragment)->depths[index] = builder->version.depth;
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
static void emit_countdown(struct builder *builder, int32_t field, enum exit_kind kind)
{
	// A spill would put memory into the critical path of a loop that counts in rcx.
	struct operand left = in_slot(field), kept = in_register(reserved_scratch());
	reserved_take(builder);
	emit_op(MOV_STORE, RCX, kept); // mov scratch, rcx
	emit_op(MOV_LOAD, RCX, left);  // mov rcx, gs:[left]
	uint8_t *due = emit_short_jump(JRCXZ);
	emit_op(LEA, RCX, at_base(RCX, -1)); // lea rcx, [rcx-1]
	emit_op(MOV_STORE, RCX, left);	     // mov gs:[left], rcx
	uint8_t *not_due = emit_short_jump(JMP_SHORT);
	emit_short_target(due);
	emit_op(MOV_LOAD, RCX, kept);
	branch_to_engine(builder, kind);
	emit_short_target(not_due);
	emit_op(MOV_LOAD, RCX, kept);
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
	// A private fragment is entered from a position, and so after the countdowns before that.
	if (builder->request.form != FRAGMENT_PRIVATE)
		emit_countdowns(builder);
	mark_position(builder);
	translate_instruction(builder);
	if (mode_simulates())
		probe_emit_after_step(builder);
	if (instruction->traits & TRAIT_LOADS_STACK)
		builder->version.stack_loaded = true;
	if (builder->version.inlined)
		stack_depth_step(&builder->version.depth, instruction, builder->bytes);
}

static bool is_selector(const struct builder *builder)
{
	return session->scopes[context_scope(builder->version.context)].kind == SCOPE_SELECTOR;
}

static void translate_end(struct builder *builder, const struct step_list *list)
{
	struct exit onward = { .target = builder->address, .kind = EXIT_CONTINUE };
	struct version version = builder->version;
	reserved_prepare_exit(builder);
	rewrite_reclaim_vectors(builder);
	mark_position(builder);
	builder->position->has_returned = builder->has_returned;
	builder->position->detail =
		list->count ? probe_rare_events_of(&builder->step->instruction) : 0;
	if (builder->position->detail) {
		branch_to_engine(builder, EXIT_RARE_EVENT);
	} else if (builder->has_returned) {
		onward.target = inlined_call(version.inlined)->return_address;
		branch_go_on(builder, onward, inlined_continuation(version.inlined), true);
	} else if (list->end == END_TOO_HOT && version.inlined) {
		branch_to_engine(builder, EXIT_EXPAND);
	} else if (list->count || list->end == END_TOO_HOT) {
		version.is_hot &= list->end != END_TOO_HOT;
		branch_go_on(builder, onward, version, list->end == END_LIKELY);
	} else if (context_selects_payer(session->scopes, version.context)) {
		callbacks_emit_selection(builder);
	} else if (is_selector(builder)) {
		selector_emit(builder);
	} else {
		branch_to_engine(builder, EXIT_FETCH_FAULT);
	}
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
	if (!builder->has_left)
		translate_end(builder, list);
}

static void begin_simulation(struct builder *builder)
{
	for (unsigned i = 0; i < builder->step_count; i++) {
		unsigned offset = builder->steps[i].offset;
		builder->effects[i] = decode_effects(
			decode(builder->window.bytes + offset, builder->window.size - offset));
	}
	probe_begin_fragment(builder, builder->request.source, builder->request.position);
}

static void begin_fragment(struct builder *builder, const struct translate_request *request,
			   struct step_list *list)
{
	cache_expect(request->address, &request->version);
	builder->request = *request;
	builder->version = request->version;
	builder->fragment = table_next_row(&session->count.fragments, MAX_FRAGMENTS, "fragments");
	builder->step = NULL;
	builder->lent_gprs = builder->follower.address = 0;
	builder->has_left = builder->has_returned = false;
	builder->start = code_address_of(request->address);
	watch_read_code(request->address, &builder->window);
	if (is_selector(builder))
		builder->window.size = 0;
	// The cold translation has the counts that say which way to go.
	if (request->version.is_hot)
		probe_study_branches(thread_current()->slot,
				     cache_find(request->address,
						&(struct version){ request->version.context }));
	steps_choose(builder, list);
	builder->steps = list->steps;
	builder->step_count = list->count;
}

static void add_rows(const struct builder *builder, const struct step_list *list, bool flags_dead)
{
	const struct translate_request *request = &builder->request;
	session->fragments[builder->fragment] = (struct fragment){
		.address = request->address,
		.context = request->version.context,
		.inlined = request->version.inlined,
		.object = builder->start.object,
		.first_position = table_next_row(&session->count.positions,
						 MAX_POSITIONS - MOST_STEPS, "instructions"),
		.length = list->count,
		.pending = request->source
				   ? session_pending_at(session, request->source, request->position)
				   : 0,
	};
	struct translation *translation = &translations[builder->fragment];
	*translation = (struct translation){
		.size = list->end_offset,
		.is_head = request->form >= FRAGMENT_HEAD,
		.follows = request->form == FRAGMENT_FOLLOWER,
		.flags_dead = flags_dead,
	};
	if (!request->version.is_hot)
		return;
	size_t depths = request->version.inlined ? list->count + 1 : 0;
	translation->hot_notes = cache_new_note(NULL, sizeof(struct hot_notes) +
							      depths * sizeof(struct stack_depth));
	cache_hot_notes(builder->fragment)->known_target = request->known_target;
}

static uint32_t translate_fragment(struct builder *builder, struct translate_request request)
{
	static struct step_list list;
	begin_fragment(builder, &request, &list);
	uint32_t fragment = builder->fragment;
	unsigned dead_flags = steps_with_dead_flags(builder, &list);
	add_rows(builder, &list, dead_flags);
	if (mode_simulates())
		begin_simulation(builder);
	if (request.form == FRAGMENT_ENTRY)
		calls_emit_prologue(fragment, request.version.context);
	else if (request.form == FRAGMENT_DERIVED)
		emit_align(16);
	translations[fragment].code = emit_cursor;
	cache_add(fragment, request.form == FRAGMENT_PRIVATE ? NULL : &request.version);
	if (builder->start.is_entry && list.count)
		probe_emit_allocator(builder->start.rule);
	translate_steps(builder, &list, dead_flags);
	rewrite_reclaim_vectors(builder);
	INVARIANT(emit_cursor <= (uint8_t *)CACHE_END);

	table_publish_row(&session->count.positions,
			  session->fragments[fragment].first_position + list.count);
	table_publish_row(&session->count.fragments, fragment);
	if (request.source)
		probe_derive_edge(request.source, request.position, fragment);
	return fragment;
}

uint32_t translate(struct translate_request request)
{
	static struct builder builder;
	builder.chain_start = emit_cursor;
	uint32_t first = translate_fragment(&builder, request);
	while (builder.follower.address)
		translate_fragment(&builder, builder.follower);
	if (request.version.is_hot)
		promotion_note_growth(emit_cursor - builder.chain_start);
	return first;
}

uint32_t translate_head(uint64_t address, struct version version)
{
	uint32_t fragment = cache_find(address, &version);
	if (fragment && translations[fragment].is_head && cache_can_join(fragment, &version))
		return fragment;
	return translate((struct translate_request){ address, version, FRAGMENT_HEAD });
}

uint32_t translate_entry(uint64_t address, uint32_t context)
{
	struct version version = { context };
	uint32_t fragment = cache_find(address, &version);
	if (fragment && translations[fragment].prologue_size)
		return fragment;
	return translate((struct translate_request){ address, version, FRAGMENT_ENTRY });
}
