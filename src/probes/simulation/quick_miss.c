// The routines do what first_level_bring() and last_level_touch_packed() do. They get the address
// in r10 and the clock in r11, and keep r9.
#include "probes/simulation/quick_miss.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "probes/simulation/default_caches.h"
#include "probes/simulation/totals.h"

#include <string.h>

#define ROUTINE_SIZE 1024
#define HOST_LINE_SIZE 64
#define LINES_AHEAD 3 // Of cold code, which will miss as well.

static const struct first_level_shape *const shape = &default_first_level;
static const uint8_t *routines[ACCESS_WRITE + 1];

// The last is only for a fetch, whose last byte it points at.
static const enum gpr saved[] = { RAX, RCX, RDX, RSI, RDI, R8 };

// The routine in hand.
static struct {
	enum access_kind kind;
	const struct miss_stages *stages;
	unsigned saved_count;
	enum gpr line; // It has an address in the line that the first level lacks.
	int32_t cache; // The first level's offset in the slot.
} miss;

SAVED_STATE
{
	SAVED_VALUE(routines);
}

union lone_access lone_access_new(uint32_t fragment, const struct access *access, enum event pair)
{
	return (union lone_access){ { .kind = access->kind,
				      .counter = totals_new_counters(fragment, access->step, pair),
				      .size = access->use.size } };
}

static struct operand record(void)
{
	return at_base(RSP, 8 * ((int32_t)miss.saved_count + 1));
}

static struct operand record_size(void)
{
	return displaced(record(), 3);
}

static struct operand scaled_in_slot(enum gpr index, unsigned shift, int32_t offset)
{
	struct operand operand = in_slot(offset);
	operand.index = index;
	operand.scale = shift;
	return operand;
}

static void emit_shift_right(enum gpr to, enum gpr from, unsigned bits)
{
	emit_op(MOV_LOAD, to, in_register(from));
	if (!bits)
		return;
	emit_op(SHIFT_RIGHT_5, 5, in_register(to));
	emit_byte(bits);
}

// to = (the address's line & mask) * size
static void emit_index(enum gpr to, enum gpr address, uint32_t mask, uint32_t size)
{
	emit_shift_right(to, address, shape->cache.line_shift - __builtin_ctz(size));
	emit_arithmetic(ARITHMETIC_AND, to, (int32_t)(mask * size));
}

static void emit_pops(void)
{
	for (unsigned i = miss.saved_count; i--;)
		emit_pop(saved[i]);
}

// Returns the code's start.
static const uint8_t *emit_going_on(const uint8_t *routine)
{
	const uint8_t *start = emit_cursor;
	emit_pops();
	emit_unaligned_jump(routine);
	return start;
}

// Leaves rdi at the address's set.
static void emit_find_set(const struct last_level *level, enum gpr address)
{
	emit_index(RAX, address, level->shape.cache.set_mask, level->shape.set_size);
	// The sets lie elsewhere in each process that starts from saved code.
	emit_load_constant(RDI, (uint64_t)&level->sets);
	emit_op(MOV_LOAD, RDI, at_base(RDI, 0));
	emit_op(ADD_LOAD, RDI, in_register(RAX));
}

// The operand uses rax.
static struct operand emit_find_counter(void)
{
	emit_op(MOV32_LOAD, RAX, record());
	emit_arithmetic(ARITHMETIC_AND, RAX,
			(int32_t)(union lone_access){ .counter = (1 << 22) - 1 }.bits);
	return scaled_in_slot(RAX, 2, SLOT_SIMULATION_COUNTERS);
}

static void emit_prefetch(struct operand first, int32_t lines)
{
	for (int32_t i = 0; i < lines; i++)
		emit_op(PREFETCH_1, 1, displaced(first, i * HOST_LINE_SIZE));
}

static void emit_prefetches(void)
{
	int32_t lines = miss.kind == ACCESS_FETCH ? LINES_AHEAD : 1;
	if (miss.kind != ACCESS_FETCH)
		emit_prefetch(at_base(R10, 0), 1); // The program is about to wait for it.
	emit_find_set(miss.stages->next_level, R10);
	emit_prefetch(at_base(RDI, 0), lines);
	if (miss.stages->further_level) {
		emit_find_set(miss.stages->further_level, R10);
		emit_prefetch(at_base(RDI, 0), 1);
	}
	if (miss.kind == ACCESS_FETCH || miss.stages->finish)
		emit_prefetch(emit_find_counter(), lines);
}

static void emit_find_line(const uint8_t *has_two_lines)
{
	int32_t line_size = 1 << shape->cache.line_shift;
	if (miss.kind == ACCESS_FETCH) {
		emit_op(MOVZX8, RAX, record_size());
		emit_op(LEA, miss.line, (struct operand){ -1, .base = R10, .index = RAX });
		return;
	}
	emit_op(MOV32_LOAD, RAX, in_register(R10));
	emit_arithmetic(ARITHMETIC_AND, RAX, line_size - 1);
	emit_op(ADD8_LOAD, RAX, record_size()); // add al, [size]
	emit_arithmetic(ARITHMETIC_CMP, RAX, line_size);
	emit_unaligned_branch(CONDITION_ABOVE, has_two_lines);
}

// With four times the set's number in rdx. A set has eight ways.
static struct operand way_of_set(int32_t way)
{
	return scaled_in_slot(RDX, 3,
			      miss.cache + (int32_t)offsetof(struct first_level, ways[way]));
}

// Leaves the way in rdi. Each comparison adds a bit to it, which is set if that way is the oldest
// so far.
static void emit_find_oldest(void)
{
	struct operand time =
		in_slot_at(RAX, miss.cache + (int32_t)offsetof(struct resident, time));
	int32_t way = (int32_t)shape->cache.ways - 1;
	emit_load_constant(RDI, 1);
	emit_op(MOV32_LOAD, RAX, way_of_set(way));
	emit_op(MOV_LOAD, RSI, time);
	while (way--) {
		emit_op(MOV32_LOAD, RAX, way_of_set(way));  // mov eax, gs:[way]
		emit_op(CMP_STORE, RSI, time);		    // cmp gs:[time+rax], rsi
		emit_op(CMOVB, RSI, time);		    // cmovb rsi, gs:[time+rax]
		emit_op(ADC32_LOAD, RDI, in_register(RDI)); // adc edi, edi
	}
	EMIT_BYTES(0xf3, 0x0f, 0xbc, 0xff); // tzcnt edi, edi
}

static void emit_bring(const uint8_t *has_no_room)
{
	int32_t table = (int32_t)offsetof(struct first_level, table[first_level_entry(shape, 0)]);
	int32_t counts = miss.cache + (int32_t)offsetof(struct first_level, displaced_count);
	struct operand entry = in_slot_at(RCX, miss.cache + table);
	emit_index(RCX, miss.line, shape->table_mask, sizeof(struct resident));
	emit_index(RDX, miss.line, shape->cache.set_mask, sizeof(uint32_t));
	emit_op(MOV32_LOAD, RAX, in_slot_at(RDX, counts));
	emit_op(OR_LOAD, RAX, entry);
	emit_unaligned_branch(CONDITION_NOT_EQUAL, has_no_room);

	emit_op(MOV_LOAD, RAX, in_register(miss.line));
	emit_arithmetic(ARITHMETIC_AND, RAX, -(1 << shape->cache.line_shift));
	emit_op(MOV_STORE, RAX, entry);
	emit_op(INC_0, 0, in_register(R11));
	emit_op(MOV_STORE, R11, displaced(entry, offsetof(struct resident, time)));
	emit_op(INC_0, 0, in_register(R11));

	emit_find_oldest();
	struct operand way = scaled_in_slot(RDX, 2, (int32_t)way_of_set(0).displacement);
	emit_op(LEA, RDX, (struct operand){ .base = RDI, .index = RDX, .scale = 1 }); // 8*set+way
	emit_op(MOV32_LOAD, RAX, way);
	emit_op(STORE_CONSTANT_0, 0, in_slot_at(RAX, miss.cache)); // The oldest line leaves.
	emit_u32(0);
	emit_arithmetic(ARITHMETIC_ADD, RCX, table);
	emit_op(MOV32_STORE, RCX, way);
}

// No branch depends on which of the four tags matches, so the host need not wait for the set.
static void emit_touch_next_level(enum gpr address, const uint8_t *is_not_recent)
{
	// By the mask of the tag that matches.
	static _Alignas(16) const uint32_t new_orders[][4] = { [1] = { 0, 1, 2, 3 },
							       [2] = { 1, 0, 2, 3 },
							       [4] = { 2, 0, 1, 3 },
							       [8] = { 3, 0, 1, 2 } };
	struct operand tags = at_base(RDI, 0), scratch = in_register(XMM_SCRATCH);
	emit_find_set(miss.stages->next_level, address);
	emit_shift_right(RAX, address, miss.stages->next_level->shape.tag_shift);
	emit_op(INC_0, 0, in_register(RAX)); // The tag.
	emit_vex(VMOVD_FROM_GPR, XMM_SCRATCH, 0, in_register(RAX));
	emit_vex(VPSHUFD, XMM_SCRATCH, 0, scratch);
	emit_byte(0);
	emit_vex(VPCMPEQD, XMM_SCRATCH, XMM_SCRATCH, tags);
	emit_vex(VMOVMSKPS, RAX, 0, scratch);
	emit_op(ADD_LOAD, RAX, in_register(RAX));
	emit_unaligned_branch(CONDITION_EQUAL, is_not_recent);
	emit_load_constant(RCX, (uint64_t)new_orders);
	emit_vex(VMOVDQA_LOAD, XMM_SCRATCH, 0, tags);
	emit_vex(VPERMILPS, XMM_SCRATCH, XMM_SCRATCH,
		 (struct operand){ .base = RCX, .index = RAX, .scale = 3 });
	emit_vex(VMOVDQA_STORE, XMM_SCRATCH, 0, tags);
}

// As simulators_are_shared().
static void emit_test_sharing(const uint8_t *is_shared)
{
	if (session->settings.serial_threads)
		return;
	emit_load_constant(RAX, (uint64_t)&threads_share_memory);
	emit_arithmetic_on_byte(ARITHMETIC_CMP, at_base(RAX, 0), 0);
	emit_unaligned_branch(CONDITION_NOT_EQUAL, is_shared);
}

static const uint8_t *emit_routine(void)
{
	const struct miss_stages *stages = miss.stages;
	const uint8_t *finish = stages->finish ? callout_routine(stages->finish, false) : NULL;
	struct aside routine = cache_begin_cold_code(ROUTINE_SIZE);
	const uint8_t *simulate = emit_going_on(callout_routine(stages->simulate, false));
	const uint8_t *search = emit_going_on(callout_routine(stages->search, false));
	emit_align(HOST_LINE_SIZE);

	const uint8_t *start = emit_cursor;
	for (unsigned i = 0; i < miss.saved_count; i++)
		emit_push(saved[i]);
	emit_prefetches();
	emit_find_line(simulate);
	emit_bring(simulate);
	emit_test_sharing(search);
	emit_touch_next_level(R10, search);
	if (miss.line != R10)
		emit_touch_next_level(miss.line, search);
	if (finish) {
		emit_going_on(finish);
	} else {
		emit_op(INC_0, 0, emit_find_counter());
		emit_op(INC_0, 0, in_slot(SLOT_EVENTS + 8 * access_misses(miss.kind)));
		emit_pops();
		emit_byte(RET);
	}
	emit_end_aside(routine);
	return start;
}

const uint8_t *quick_miss_routine(const struct access *access, const struct miss_stages *stages)
{
	bool is_fetch = access->kind == ACCESS_FETCH;
	// Code that runs on into a line has only that one tested.
	if (is_fetch && !access->first_line_is_newest &&
	    cache_further_lines(&shape->cache, access->displacement, access->use.size))
		return callout_routine(stages->simulate, false);
	if (routines[access->kind])
		return routines[access->kind];
	miss.kind = access->kind;
	miss.stages = stages;
	miss.saved_count = COUNT_OF(saved) - !is_fetch;
	miss.line = is_fetch ? R8 : R10;
	miss.cache = is_fetch ? SIMULATORS_OFFSET(instructions) : SIMULATORS_OFFSET(data);
	return routines[access->kind] = emit_routine();
}

void quick_miss_forget_code(void)
{
	memset(routines, 0, sizeof(routines));
}
