#include "probes/simulation/work.h"

#include "engine/collector.h"
#include "probes/simulation/access_order.h"
#include "probes/simulation/string_cost.h"

static void add_accesses(const struct builder *builder, unsigned index, struct work *work)
{
	bool modifying_reads = session->settings.simulation.modifying_reads;
	const struct effects *effects = &builder->effects[index];
	for (unsigned i = 0; !effects->pattern && i < effects->use_count; i++) {
		bool writes = access_of_operand(builder, index, i).kind == ACCESS_WRITE;
		bool is_atomic = effects->uses[i].action == MEMORY_MODIFY_ATOMICALLY;
		// Cachegrind takes an atomic's write for a second read.
		work->reads += !writes + (is_atomic && modifying_reads);
		work->writes += writes || (is_atomic && !modifying_reads);
	}
}

static void add_cost(struct instruction_cost cost, struct work *work)
{
	if (session->settings.simulation.instruction_costs) {
		work->throughput += cost.throughput;
		work->latency += cost.latency;
	}
}

// A PLT stub is a jump through memory, which an endbr64 may precede.
static void add_stub(unsigned instructions, struct work *work)
{
	static const uint8_t codes[][6] = { { 0xff, 0x25 }, { 0xf3, 0x0f, 0x1e, 0xfa } };
	const struct simulation *simulation = &session->settings.simulation;
	work->reads += simulation->caches;
	work->indirects += simulation->branches;
	for (unsigned i = 0; i < instructions; i++)
		add_cost(decode_effects(decode(codes[i], sizeof(codes[i]))).cost, work);
}

static void add_step(const struct builder *builder, unsigned index, struct work *work)
{
	const struct simulation *simulation = &session->settings.simulation;
	const struct effects *effects = &builder->effects[index];
	enum instruction_kind kind = builder->steps[index].instruction.kind;
	if (simulation->branches) {
		work->conditionals +=
			kind == INSTRUCTION_BRANCH || kind == INSTRUCTION_SHORT_BRANCH;
		work->indirects +=
			kind == INSTRUCTION_JUMP_INDIRECT || kind == INSTRUCTION_CALL_INDIRECT;
	}
	if (simulation->caches)
		add_accesses(builder, index, work);
	add_cost(effects->pattern == PATTERN_STRING ? STRING_START_COST : effects->cost, work);
	struct plt_stub stub = branch_folded_plt_stub(builder, &builder->steps[index]);
	if (stub.instructions)
		add_stub(stub.instructions, work);
}

void work_note_fragment(const struct builder *builder, const struct step_timing *timings,
			struct work on_entry)
{
	struct work *work = (struct work *)session_work_at(session, builder->fragment, 0);
	work[0] = on_entry;
	for (unsigned i = 0; i < builder->step_count; i++) {
		work[i + 1] = work[i];
		add_step(builder, i, &work[i + 1]);
		work[i + 1].executing += timings[i].time;
	}
}
