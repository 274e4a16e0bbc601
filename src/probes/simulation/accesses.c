// r11 is the clock. A test that fails goes to a miss path, and from there to the handler that
// misses.h gives it, which simulates all the accesses of its group.
#include "probes/simulation/accesses.h"

#include "engine/collector.h"
#include "engine/x86/host.h"
#include "engine/x86/probe_code.h"
#include "engine/x86/reserved.h"
#include "probes/simulation/address.h"
#include "probes/simulation/first_fetch.h"
#include "probes/simulation/misses.h"
#include "probes/simulation/pattern_code.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/work.h"
#include "runtime/memory.h"

// The most bytes that a miss path needs to find its address again.
#define STATIC_ADDRESS_CODE_SIZE 10
#define ADDRESS_CODE_SIZE 5
#define OFFSET_CODE_SIZE 7

static const struct step_timing *timings;
static struct access_order order;
static unsigned next_access;

// What the clock's present value has been stored for, in the data cache and in the other.
static struct time_use {
	enum {
		TIME_UNUSED,
		TIME_USED_NEARBY, // Only for these bytes, at this access's registers.
		TIME_USED,
	} state;
	const struct access *access;
	int64_t low, high;
} time_uses[2];

static void forget_time_uses(void)
{
	time_uses[0].state = time_uses[1].state = TIME_USED;
}

void probe_begin_fragment(const struct builder *builder, uint32_t source, uint32_t position)
{
	static const struct step_timing untimed[MOST_STEPS];
	timings = session->settings.simulation.cycles ? executing_time_steps(builder) : untimed;
	work_note_fragment(builder, timings,
			   source ? *session_work_at(session, source, position)
				  : (struct work){ 0 });
	access_order_make(builder, &order);
	for (struct access *access = order.accesses; access < order.accesses + order.count;
	     access++)
		access->load = timings[access->step].load;
	first_fetch_omit(builder, &order);
	next_access = order.first;
	forget_time_uses();
}

// Two lines may have the same time if they cannot be in one set.
static void emit_use_time(const struct builder *builder, const struct access *access, int64_t at,
			  struct operand entry)
{
	bool is_fetch = access->kind == ACCESS_FETCH;
	const struct cache_shape *shape = is_fetch ? &instruction_shape.cache : &data_shape.cache;
	struct time_use *use = &time_uses[is_fetch];
	int64_t change = 0;
	bool is_comparable = use->state == TIME_USED_NEARBY &&
			     accesses_have_same_base(builder, use->access, access, &change);
	int64_t low = MIN(use->low - change, at), high = MAX(use->high - change, at);
	if (is_comparable && (uint64_t)high - (uint64_t)low < (uint64_t)shape->set_mask
								      << shape->line_shift) {
		*use = (struct time_use){ TIME_USED_NEARBY, access, low, high };
	} else {
		if (use->state != TIME_UNUSED) {
			emit_op(INC_0, 0, in_register(R11)); // inc r11
			time_uses[!is_fetch].state = TIME_UNUSED;
		}
		*use = (struct time_use){ TIME_USED_NEARBY, access, at, at };
	}
	entry.displacement += offsetof(struct resident, time);
	emit_op(MOV_STORE, R11, entry); // mov gs:[entry+time], r11
}

// What is left of the room of each miss path of the group in hand. They end once its record is
// known.
static struct aside paths[2];
static unsigned path_count;

static struct aside begin_miss_path(size_t own_size)
{
	size_t callout = session->settings.simulation.cycles ? WIDE_CALLOUT_SIZE : CALLOUT_SIZE;
	return cache_begin_cold_code(own_size + callout + JUMP_SIZE);
}

// The path's own part leaves the group's address in r10.
static void pause_miss_path(struct aside path)
{
	INVARIANT(path_count < COUNT_OF(paths));
	paths[path_count++] = (struct aside){ emit_cursor, path.limit };
	emit_end_aside(path);
}

static void end_miss_paths(struct miss_handler handler)
{
	const uint8_t *resume = emit_cursor;
	for (struct aside *rest = paths; rest < paths + path_count; rest++) {
		struct aside path = emit_begin_aside(rest->start, rest->limit - rest->start);
		callout_emit(handler.routine, handler.record);
		emit_unaligned_jump(resume);
		emit_end_aside(path);
	}
	path_count = 0;
}

// The entry's place says what the line's lowest 16 bits are, and an address has only 32 more.
static void emit_compare_line(struct operand entry, uint64_t start)
{
	uint64_t rest = start >> 16;
	if (rest && rest <= INT8_MAX) {
		emit_op(0x83, ARITHMETIC_CMP, displaced(entry, 2)); // cmp dword gs:[entry+2], rest
		emit_byte(rest);
	} else if (rest && rest <= UINT32_MAX) {
		emit_op(0x81, ARITHMETIC_CMP, displaced(entry, 2));
		emit_u32(rest);
	} else {
		emit_load_constant(R10, start);
		emit_op(CMP_LOAD, R10, entry); // cmp r10, gs:[entry]
	}
}

static void emit_static_test(const struct builder *builder, const struct access *access)
{
	bool is_fetch = access->kind == ACCESS_FETCH;
	const struct first_level_shape *shape = is_fetch ? &instruction_shape : &data_shape;
	int32_t table =
		is_fetch ? SIMULATORS_OFFSET(instructions.table) : SIMULATORS_OFFSET(data.table);
	uint64_t start = access->displacement, line_size = 1ul << shape->cache.line_shift;

	struct aside miss = begin_miss_path(STATIC_ADDRESS_CODE_SIZE);
	emit_load_constant(R10, start);
	pause_miss_path(miss);
	for (uint64_t at = access->first_line_is_newest * line_size;
	     at < start % line_size + access->use.size; at += line_size) {
		struct operand entry =
			in_slot(table + (int32_t)(first_level_entry(shape, start + at) *
						  sizeof(struct resident)));
		emit_compare_line(entry, cache_line_start(&shape->cache, start + at));
		emit_unaligned_branch(CONDITION_NOT_EQUAL, miss.start);
		emit_use_time(builder, access, (int64_t)(start + at), entry);
	}
}

// Tests that the bytes lie in one line, and that it is resident. They are `offset` from the
// group's.
static void emit_test(const struct builder *builder, const struct access *access, int32_t offset,
		      unsigned size)
{
	const unsigned entry_shift = __builtin_ctz(sizeof(struct resident));
	// Setting all bits but the index's leads to the entry's last byte, from the table's end.
	struct operand entry = in_slot_at(R9, 1 - (int32_t)sizeof(struct resident));
	int32_t slack = (1 << data_shape.cache.line_shift) - (int32_t)size;

	struct aside miss = begin_miss_path(ADDRESS_CODE_SIZE + (offset ? OFFSET_CODE_SIZE : 0));
	emit_op(ADD_LOAD, R10, entry);
	if (offset)
		emit_op(LEA, R10, at_base(R10, -offset));
	pause_miss_path(miss);

	address_emit(&access->use, access->displacement + offset);
	if (host_has_bmi2())
		EMIT_BYTES(0xc4, 0x43, 0x7b, 0xf0, 0xca); // rorx r9d, r10d, shift
	else
		EMIT_BYTES(0x45, 0x89, 0xd1, 0x41, 0xc1, 0xe9); // mov r9d, r10d; shr r9d, shift
	emit_byte(data_shape.cache.line_shift - entry_shift);
	emit_arithmetic(ARITHMETIC_OR, R9, ~(int32_t)(data_shape.table_mask << entry_shift));
	emit_op(SUB_LOAD, R10, entry); // sub r10, gs:[entry]
	emit_arithmetic(ARITHMETIC_CMP, R10, slack);
	if (slack < 0)
		emit_jump(miss.start);
	else
		emit_unaligned_branch(CONDITION_ABOVE, miss.start);
	emit_use_time(builder, access, access->displacement + offset, entry);
}

static void emit_simulation(const struct builder *builder, const struct access *access)
{
	struct miss_handler handler = misses_new_handler(builder->fragment, access);
	address_emit(&access->use, access->displacement);
	callout_emit(handler.routine, handler.record);
}

static void emit_group(const struct builder *builder, const struct access *head)
{
	int32_t low = 0, high = 0;
	for (const struct access *access = head; access < head + head->group_size; access++) {
		int32_t offset = (int32_t)(access->displacement - head->displacement);
		low = MIN(low, offset);
		high = MAX(high, offset + access->use.size);
	}
	if (access_is_static(head)) {
		emit_static_test(builder, head);
	} else if (high - low == head->use.size) {
		emit_test(builder, head, 0, head->use.size);
	} else {
		emit_test(builder, head, low, 1);
		emit_test(builder, head, high - 1, 1);
	}
	end_miss_paths(misses_new_handler(builder->fragment, head));
}

void accesses_emit_owed_fetch(uint32_t source, uint32_t position, uint32_t target)
{
	struct access fetch;
	if (!first_fetch_is_owed(source, position, target, &fetch))
		return;
	forget_time_uses();
	emit_static_test(NULL, &fetch);
	end_miss_paths(misses_new_handler(target, &fetch));
	forget_time_uses();
}

// The slow path uses xmm14 too.
static void take_registers(struct builder *builder, bool flags_live)
{
	reserved_take(builder);
	builder->lent_width[0] = WIDTH_NONE;
	if (flags_live)
		reserved_park_flags(builder);
}

void probe_emit_before_step(struct builder *builder)
{
	for (const struct access *access;
	     next_access < order.count &&
	     (access = &order.accesses[next_access])->test_step == builder->index;
	     next_access += access->group_size) {
		take_registers(builder, order.flags_live[builder->index]);
		if (access_is_always_simulated(access))
			emit_simulation(builder, access);
		else
			emit_group(builder, access);
	}
	if (pattern_is_simulated(builder)) {
		// Adding a segment's base changes the flags.
		take_registers(builder, builder->effects[builder->index].uses[0].segment &&
						order.flags_live[builder->index]);
		pattern_emit_saving(builder, timings[builder->index].load);
	}
	if (session->settings.simulation.cycles)
		path_predictor_emit(builder);
}

void probe_emit_after_step(struct builder *builder)
{
	const struct instruction *instruction = &builder->step->instruction;
	if (is_call(instruction))
		forget_time_uses();
	if (instruction->kind == INSTRUCTION_BRANCH ||
	    instruction->kind == INSTRUCTION_SHORT_BRANCH)
		probe_emit_outcome(builder->fragment, builder->index, false);
	if (!pattern_is_simulated(builder))
		return;
	take_registers(builder, order.flags_live[builder->index + 1]);
	pattern_emit_simulation();
}
