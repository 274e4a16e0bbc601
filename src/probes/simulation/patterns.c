#include "probes/simulation/patterns.h"

#include "engine/collector.h"
#include "engine/layout.h"
#include "probes/simulation/misses.h"
#include "probes/simulation/simulators.h"
#include "probes/simulation/string_cost.h"
#include "runtime/memory.h"

#include <string.h>

// Where fxsave and xsave put things.
enum {
	X87_SIZE = 160,
	MXCSR_OFFSET = 24,
	XMM_OFFSET = 160,
	HEADER_OFFSET = 512,
	UPPER_HALVES_OFFSET = 576,
	VECTOR_REGISTERS = 16,
};

static void simulate(struct slot *slot, const struct access_site *site, uint64_t address,
		     unsigned size)
{
	misses_book(slot, site, misses_simulate(slot, site, address, size));
}

static void count_accesses(struct slot *slot, const struct access_site *site, uint64_t count)
{
	if (session->settings.simulation.caches)
		site_book(slot, site, site->kind == ACCESS_WRITE ? EVENT_WRITES : EVENT_READS,
			  (int64_t)count);
}

static void simulate_counted(struct slot *slot, const struct access_site *site, uint64_t address,
			     unsigned size)
{
	simulate(slot, site, address, MIN(size, 1u << data_shape.cache.line_shift));
	count_accesses(slot, site, 1);
}

// How many elements after this one lie wholly in its line; none if it has two lines.
static uint64_t elements_left_in_line(uint64_t address, unsigned size, bool backwards)
{
	uint64_t line_size = 1ul << data_shape.cache.line_shift, offset = address % line_size;
	if (offset + size > line_size)
		return 0;
	return (backwards ? offset : line_size - offset - size) >> __builtin_ctz(size);
}

static bool costs_in_bulk(const struct access_site *site)
{
	const struct simulation *simulation = &session->settings.simulation;
	return simulation->bulk_strings && simulation->instruction_costs && simulation->caches &&
	       site->string.operation != STRING_OTHER;
}

// The curve of a bulk operation has the cost of the lines that the last level holds.
static void simulate_in_bulk(struct slot *slot, const struct access_site *site, uint64_t address)
{
	enum reach reach = misses_simulate(slot, site, address, site->size);
	if (reach < REACHES_MEMORY)
		return;
	misses_book(slot, site, reach);
	count_accesses(slot, site, 1);
}

// An instruction that a signal interrupts costs in all as much as one that runs through.
static int64_t string_cost(const struct access_site *site, bool in_bulk, uint64_t asked,
			   uint64_t left)
{
	if (!in_bulk)
		return (int64_t)((asked - left) * site->string.iteration_cost);
	return (int64_t)(string_bulk_cost(site->string.operation, asked * site->size) -
			 string_bulk_cost(site->string.operation, left * site->size));
}

static void add_string_cost(struct slot *slot, const struct access_site *site, uint64_t asked,
			    uint64_t left)
{
	if (session->settings.simulation.instruction_costs) {
		int64_t cost = string_cost(site, costs_in_bulk(site), asked, left);
		site_book(slot, site, EVENT_THROUGHPUT, cost);
		site_book(slot, site, EVENT_LATENCY, cost);
	}
	if (session->settings.simulation.cycles)
		site_book(slot, site, EVENT_EXECUTING,
			  string_cost(site, site->string.operation != STRING_OTHER, asked, left));
}

// The registers are as the iterations have left them.
static void simulate_string(struct slot *slot, const struct access_site *first,
			    const struct string_registers *registers, uint64_t flags)
{
	const struct pattern_operands *operands = &slot_simulators(slot)->operands;
	uint64_t mask = first->string.short_address ? UINT32_MAX : UINT64_MAX;
	uint64_t count = (operands->count - registers->rcx) & mask;
	add_string_cost(slot, first, operands->count & mask, registers->rcx & mask);
	if (!simulation_tests_accesses(&session->settings.simulation))
		return;
	bool backwards = flags & FLAG_DIRECTION;
	int64_t stride = backwards ? -first->size : first->size;
	const struct access_site *end = first + 1 + !first->is_last;
	// Two operands can evict each other only from a direct-mapped cache.
	bool lines_stay = first->is_last || data_shape.cache.ways > 1;
	bool skips_hits = lines_stay && !session->settings.simulation.line_use;

	for (uint64_t left = count, hits; left; left -= MIN(left, 1 + hits)) {
		hits = skips_hits ? UINT32_MAX : 0;
		for (const struct access_site *site = first; site < end; site++) {
			bool is_source = site->string.base == RSI;
			uint64_t address =
				((is_source ? registers->rsi : registers->rdi) - left * stride) &
				mask;
			address += is_source ? operands->address : 0;
			if (costs_in_bulk(site))
				simulate_in_bulk(slot, site, address);
			else
				simulate(slot, site, address, site->size);
			hits = MIN(hits, elements_left_in_line(address, site->size, backwards));
		}
	}
	for (const struct access_site *site = first; site < end && !costs_in_bulk(site); site++)
		count_accesses(slot, site, count);
}

static int64_t lane_offset(const struct access_site *site, const struct pattern_operands *operands,
			   size_t lane)
{
	if (site->pattern == PATTERN_MASKED)
		return (int64_t)(lane * site->size);
	int64_t wide;
	int32_t narrow;
	memcpy(&wide, operands->indexes + lane % 8 * sizeof(wide), sizeof(wide));
	memcpy(&narrow, operands->indexes + lane * sizeof(narrow), sizeof(narrow));
	return (int64_t)((uint64_t)(site->lanes.index_size == 8 ? wide : narrow)
			 << site->lanes.scale);
}

static void simulate_lanes(struct slot *slot, const struct access_site *site)
{
	const struct pattern_operands *operands = &slot_simulators(slot)->operands;
	for (size_t lane = 0; lane < site->lanes.count; lane++) {
		bool is_selected = site->pattern == PATTERN_GATHER_EVEX
					   ? operands->mask[lane / 8] >> lane % 8 & 1
					   : operands->mask[(lane + 1) * site->size - 1] >> 7;
		if (is_selected)
			simulate_counted(slot, site,
					 operands->address + lane_offset(site, operands, lane),
					 site->size);
	}
}

// One access for the x87 state, and one for each other register, whatever the mask asks for.
static void simulate_state(struct slot *slot, const struct access_site *site)
{
	uint64_t start = slot_simulators(slot)->operands.address;
	simulate_counted(slot, site, start, X87_SIZE);
	simulate_counted(slot, site, start + MXCSR_OFFSET, 8);
	for (uint64_t i = 0; i < VECTOR_REGISTERS; i++)
		simulate_counted(slot, site, start + XMM_OFFSET + 16 * i, 16);
	if (site->pattern == PATTERN_SSE_STATE)
		return;
	for (uint64_t i = 0; i < VECTOR_REGISTERS; i++)
		simulate_counted(slot, site, start + UPPER_HALVES_OFFSET + 16 * i, 16);
	// A restore checks three words of the header.
	for (uint64_t i = 0; i < (site->kind == ACCESS_READ ? 3 : 1); i++)
		simulate_counted(slot, site, start + HEADER_OFFSET + 8 * i, 8);
}

const uint8_t *patterns_simulate(struct slot *slot, const struct string_registers *registers,
				 uint64_t flags)
{
	const struct access_site *site = &access_sites[slot_simulators(slot)->operands.site];
	if (site->pattern == PATTERN_STRING)
		simulate_string(slot, site, registers, flags);
	else if (site->pattern >= PATTERN_SSE_STATE)
		simulate_state(slot, site);
	else
		simulate_lanes(slot, site);
	// The code that follows may take the clock for later than any time so far.
	slot->clock++;
	return (const uint8_t *)CACHE_START + site->resume;
}
