#include "probes/simulation/access_order.h"

#include "engine/collector.h"
#include "probes/simulation/certain_hits.h"
#include "probes/simulation/live_flags.h"
#include "probes/simulation/simulators.h"
#include "runtime/memory.h"

#include <string.h>

#define KNOWN_SETS 16

// A group of accesses at different addresses takes two tests, so it pays only from three accesses.
#define SMALLEST_WIDE_GROUP 3

static int64_t displacement_of(const struct builder *builder, const struct step *step)
{
	const struct instruction *instruction = &step->instruction;
	unsigned size = instruction->displacement_size;
	int64_t value = 0;
	if (!size)
		return 0;
	memcpy(&value,
	       builder->window.bytes + step->offset + instruction->length -
		       instruction->immediate_size - size,
	       size);
	return (int64_t)((uint64_t)value << (64 - 8 * size)) >> (64 - 8 * size);
}

struct access access_of_operand(const struct builder *builder, unsigned index, unsigned operand)
{
	const struct step *step = &builder->steps[index];
	const struct memory_use *use = &builder->effects[index].uses[operand];
	bool writes =
		use->action == MEMORY_WRITE ||
		(use->action == MEMORY_MODIFY && !session->settings.simulation.modifying_reads);
	struct access access = {
		.use = *use,
		.displacement =
			displacement_of(builder, step) * use->displacement_unit + use->offset,
		.kind = writes ? ACCESS_WRITE : ACCESS_READ,
		.step = index,
		.test_step = index,
	};
	if (use->rip_relative)
		access.displacement +=
			(int64_t)(builder->start.address + step->offset + step->instruction.length);
	if (use->short_address && use->base == NO_GPR && use->index == NO_GPR)
		access.displacement = (uint32_t)access.displacement;
	return access;
}

struct access access_at(enum access_kind kind, unsigned step, uint64_t address, unsigned size)
{
	return (struct access){
		.use = { .size = size, .base = NO_GPR, .index = NO_GPR, .extra = NO_GPR },
		.displacement = (int64_t)address,
		.kind = kind,
		.step = step,
		.test_step = step,
	};
}

bool access_is_always_simulated(const struct access *access)
{
	const struct simulation *simulation = &session->settings.simulation;
	return simulation->line_use || (simulation->write_backs && access->kind == ACCESS_WRITE);
}

// The write of an atomic instruction follows its read, and so is a hit.
static void add_operand(struct access_order *order, struct access access)
{
	order->accesses[order->count++] = access;
	access.kind = ACCESS_WRITE;
	if (access.use.action == MEMORY_MODIFY_ATOMICALLY && access_is_always_simulated(&access))
		order->accesses[order->count++] = access;
}

// The lines that the fragment has fetched last in their sets; by the low bits of the set.
struct newest_lines {
	uint64_t lines[KNOWN_SETS];
};

// A fetch from the newest line of its set is a hit, and changes nothing.
static void add_fetch(struct access_order *order, struct access fetch, struct newest_lines *newest)
{
	const struct cache_shape *shape = &instruction_shape.cache;
	uint64_t first = (uint64_t)fetch.displacement >> shape->line_shift;
	uint64_t last = first + cache_further_lines(shape, fetch.displacement, fetch.use.size);
	bool is_needed = access_is_always_simulated(&fetch);
	for (uint64_t line = first; line <= last; line++) {
		uint64_t *known = &newest->lines[line & shape->set_mask % KNOWN_SETS];
		fetch.first_line_is_newest |= line == first && *known == line;
		is_needed |= *known != line;
		*known = line;
	}
	if (is_needed)
		order->accesses[order->count++] = fetch;
}

static void list_accesses(const struct builder *builder, struct access_order *order)
{
	struct newest_lines newest = { 0 };
	for (unsigned i = 0; i < builder->step_count; i++) {
		INVARIANT(order->count + MOST_ACCESSES_OF_STEP <= MOST_ACCESSES);
		const struct step *step = &builder->steps[i];
		const struct effects *effects = &builder->effects[i];
		add_fetch(order,
			  access_at(ACCESS_FETCH, i, builder->start.address + step->offset,
				    step->instruction.length),
			  &newest);
		for (unsigned j = 0; effects->pattern == PATTERN_PLAIN && j < effects->use_count;
		     j++)
			add_operand(order, access_of_operand(builder, i, j));

		struct plt_stub stub = branch_folded_plt_stub(builder, step);
		if (stub.instructions > 1)
			add_fetch(order,
				  access_at(ACCESS_FETCH, i, stub.start, stub.jump - stub.start),
				  &newest);
		if (stub.instructions) {
			add_fetch(order,
				  access_at(ACCESS_FETCH, i, stub.jump, stub.end - stub.jump),
				  &newest);
			order->accesses[order->count++] =
				access_at(ACCESS_READ, i, stub.table_entry, sizeof(uint64_t));
		}
		if (is_call(&step->instruction))
			newest = (struct newest_lines){ 0 };
	}
}

static int64_t stack_change_of(const struct builder *builder, unsigned index)
{
	const struct step *step = &builder->steps[index];
	const struct effects *effects = &builder->effects[index];
	if (!effects->stack_change_by_immediate)
		return effects->stack_change;
	return (int64_t)effects->stack_change_by_immediate *
	       decode_trailing_number(builder->window.bytes + step->offset, &step->instruction,
				      step->instruction.immediate_size);
}

// Moves the access's test up by one step. Returns false if that cannot be done.
static bool raise_by_one(const struct builder *builder, struct access *access)
{
	const struct memory_use *use = &access->use;
	const struct step *step = &builder->steps[access->test_step - 1];
	const struct effects *effects = &builder->effects[access->test_step - 1];
	if (!is_straight(&step->instruction) || effects->pattern || builder->window.checked ||
	    effects->gprs_written & (1u << use->base | 1u << use->index | 1u << use->extra) ||
	    use->extra == RSP)
		return false;
	if (use->base == RSP)
		access->displacement += stack_change_of(builder, access->test_step - 1);
	access->test_step--;
	// With room for the span of a group.
	return use->base != RSP ||
	       (access->displacement > INT32_MIN / 2 && access->displacement < INT32_MAX / 2);
}

static void seek_dead_flags(const struct builder *builder, const struct access_order *order,
			    struct access *access, unsigned earliest)
{
	struct access raised = *access;
	while (order->flags_live[raised.test_step])
		if (raised.test_step == earliest || !raise_by_one(builder, &raised))
			return;
	*access = raised;
}

static bool use_same_registers(const struct access *a, const struct access *b)
{
	const struct memory_use *first = &a->use, *second = &b->use;
	return first->base == second->base && first->index == second->index &&
	       first->scale == second->scale && first->segment == second->segment &&
	       first->extra == NO_GPR && second->extra == NO_GPR && !first->short_address &&
	       !second->short_address;
}

bool accesses_have_same_base(const struct builder *builder, const struct access *first,
			     const struct access *second, int64_t *change)
{
	unsigned registers = 1u << first->use.base | 1u << first->use.index;
	*change = 0;
	for (unsigned i = first->test_step; i < second->test_step; i++) {
		const struct effects *effects = &builder->effects[i];
		if (effects->gprs_written & registers || first->use.segment || effects->pattern ||
		    is_call(&builder->steps[i].instruction))
			return false;
		*change += first->use.base == RSP ? stack_change_of(builder, i) : 0;
	}
	return use_same_registers(first, second);
}

static bool may_share_test(const struct access *a, const struct access *b)
{
	return a->kind != ACCESS_FETCH && b->kind != ACCESS_FETCH && !access_is_static(a) &&
	       !access_is_always_simulated(a) && !access_is_always_simulated(b) &&
	       use_same_registers(a, b);
}

// A group spans at most two lines. These are in different sets, so the order of their use does not
// matter while both are resident.
static void form_group(const struct builder *builder, struct access *head, const struct access *end)
{
	struct access raised[MOST_ACCESSES];
	int64_t low = head->displacement, high = low + head->use.size;
	head->group_size = 1;
	for (unsigned size = 1; head + size < end && data_shape.cache.set_mask; size++) {
		struct access *next = &raised[size];
		*next = head[size];
		bool fits = may_share_test(head, next);
		while (fits && next->test_step > head->test_step)
			fits = raise_by_one(builder, next);
		low = MIN(low, next->displacement);
		high = MAX(high, next->displacement + next->use.size);
		if (!fits || high - low > 1l << data_shape.cache.line_shift)
			break;
		if (size + 1 >= SMALLEST_WIDE_GROUP || high - low == head->use.size)
			head->group_size = size + 1;
	}
	for (unsigned i = 1; i < head->group_size; i++)
		head[i] = raised[i];
}

void access_order_make(const struct builder *builder, struct access_order *order)
{
	order->first = order->count = 0;
	// A private fragment takes over its instruction from one that has made the tests.
	if (simulation_tests_accesses(&session->settings.simulation) &&
	    builder->request.form != FRAGMENT_PRIVATE)
		list_accesses(builder, order);
	certain_hits_remove(builder, order);
	if (simulation_follows_strings(&session->settings.simulation))
		live_flags_find(builder, order->flags_live);
	struct access *end = order->accesses + order->count;
	unsigned earliest = 0;
	for (struct access *access = order->accesses; access < end; access += access->group_size) {
		seek_dead_flags(builder, order, access, earliest);
		form_group(builder, access, end);
		earliest = access->test_step;
	}
}
