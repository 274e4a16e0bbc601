#include "probes/cycles/executing.h"

#include "probes/cycles/loop.h"
#include "probes/cycles/machine.h"
#include "probes/simulation/string_cost.h"
#include "runtime/memory.h"

#define CYCLE 100
#define VECTOR_BITS ((1ul << FLAGS_BIT) - (1ul << FIRST_VECTOR_BIT))
#define KEPT_BY_CALLS (1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15)

// A loop is run for so many rounds, and its pace is that of the second half.
#define ROUNDS 6

// A load that takes this long stands out in any chain.
#define VERY_LONG (1l << 32)

static bool uses_vectors(const struct effects *effects)
{
	return (effects->dataflow.sources | effects->dataflow.results) & VECTOR_BITS;
}

static bool runs_in_vector_unit(const struct effects *effects)
{
	return effects->dataflow.sources & VECTOR_BITS && effects->dataflow.results;
}

static uint32_t load_time(const struct effects *effects)
{
	if (!effects->use_count || effects->uses[0].action == MEMORY_WRITE)
		return 0;
	return uses_vectors(effects) ? VECTOR_LOAD_TIME : LOAD_TIME;
}

// From its operands to its result.
static uint32_t operation_time(const struct effects *effects)
{
	return effects->cost.latency - MIN(effects->cost.latency, load_time(effects));
}

static uint32_t time_alone(enum instruction_kind kind, const struct effects *effects)
{
	if (kind == INSTRUCTION_SYSCALL)
		return SYSTEM_CALL_TIME;
	if (effects->pattern == PATTERN_STRING)
		return STRING_START_COST.throughput;
	if (kind >= INSTRUCTION_JUMP && kind <= INSTRUCTION_RETURN)
		return TRANSFER_TIME;
	// Such an instruction has several units to choose from, so only the width of the processor
	// counts.
	bool is_simple = !uses_vectors(effects) && effects->cost.throughput <= CYCLE &&
			 operation_time(effects) <= 2 * CYCLE;
	return is_simple ? SIMPLE_INSTRUCTION_TIME : effects->cost.throughput;
}

static bool is_call_step(const struct loop_step *step)
{
	return step->kind == INSTRUCTION_CALL || step->kind == INSTRUCTION_CALL_INDIRECT;
}

// How much later things are ready in each round than in the one before.
struct pace {
	int64_t address, result;
};

static struct pace paces[LONGEST_LOOP];

static int64_t latest_of(const int64_t *ready, uint64_t registers)
{
	int64_t latest = 0;
	for (; registers; registers &= registers - 1)
		latest = MAX(latest, ready[__builtin_ctzl(registers)]);
	return latest;
}

// Returns when the step's address and its result are ready, on a processor with no other limit.
static struct pace run_step(const struct loop_step *step, int64_t miss_time, int64_t *ready)
{
	const struct effects *effects = &step->effects;
	const struct memory_use *use = &effects->uses[0];
	uint64_t addressing = (1u << use->base | 1u << use->index) & ((1u << FIRST_VECTOR_BIT) - 1);
	int64_t address = load_time(effects) ? latest_of(ready, addressing) : 0;
	int64_t loaded = load_time(effects) ? address + load_time(effects) + miss_time : 0;
	int64_t result =
		MAX(loaded, latest_of(ready, effects->dataflow.sources)) + operation_time(effects);
	uint64_t results = effects->dataflow.results;
	if (is_call_step(step)) {
		results = ((2ul << FLAGS_BIT) - 1) & ~KEPT_BY_CALLS;
		result = 0;
	}
	for (; results; results &= results - 1)
		ready[__builtin_ctzl(results)] = result;
	return (struct pace){ address, effects->dataflow.results ? result : 0 };
}

static void find_paces(const struct loop *loop, int64_t miss_time)
{
	int64_t ready[FLAGS_BIT + 1] = { 0 };
	for (unsigned round = 1; round <= ROUNDS; round++) {
		for (unsigned i = 0; i < loop->count; i++) {
			struct pace now = run_step(&loop->steps[i], miss_time, ready);
			if (round == ROUNDS / 2)
				paces[i] = now;
			else if (round == ROUNDS)
				paces[i] = (struct pace){
					(now.address - paces[i].address) / (ROUNDS / 2),
					(now.result - paces[i].result) / (ROUNDS / 2),
				};
		}
	}
}

// Returns the time of a round.
static int64_t share_throughput(const struct loop *loop, struct step_timing *timings)
{
	int64_t by_unit[2] = { 0 };
	for (unsigned i = 0; i < loop->count; i++) {
		const struct loop_step *step = &loop->steps[i];
		timings[i].time = time_alone(step->kind, &step->effects);
		by_unit[runs_in_vector_unit(&step->effects)] += timings[i].time;
	}
	int64_t round = MAX(MAX(by_unit[0], by_unit[1]), CYCLE);
	for (unsigned i = 0; i < loop->count; i++)
		timings[i].time = timings[i].time * round / MAX(by_unit[0] + by_unit[1], 1);
	return round;
}

// The instructions that keep the slowest pace share what that adds to a round, by their latencies.
static void share_latency(const struct loop *loop, int64_t round, struct step_timing *timings)
{
	find_paces(loop, 0);
	int64_t slowest = 0, latencies = 0;
	for (unsigned i = 0; i < loop->count; i++)
		slowest = MAX(slowest, paces[i].result);
	for (unsigned i = 0; i < loop->count; i++)
		latencies += paces[i].result == slowest ? loop->steps[i].effects.cost.latency : 0;
	for (unsigned i = 0; slowest > round && latencies && i < loop->count; i++)
		if (paces[i].result == slowest)
			timings[i].time +=
				(slowest - round) * loop->steps[i].effects.cost.latency / latencies;
}

static void time_loop(const struct loop *loop, struct step_timing *timings)
{
	unsigned branches = 0, calls = 0;
	for (const struct loop_step *step = loop->steps; step < loop->steps + loop->count; step++) {
		branches += step->kind == INSTRUCTION_BRANCH;
		calls += is_call_step(step);
	}
	int64_t round = share_throughput(loop, timings);
	// A callee's time hides the loop's latencies, and its code is unknown.
	if (!calls)
		share_latency(loop, round, timings);

	find_paces(loop, VERY_LONG);
	for (unsigned i = 0; i < loop->count; i++) {
		struct load_traits *load = &timings[i].load;
		if (paces[i].address > VERY_LONG / ROUNDS)
			load->dependence = DEPENDENCE_ON_LOADS;
		else
			load->dependence = calls ? DEPENDENCE_UNKNOWN : DEPENDENCE_NONE;
		load->instructions_per_branch =
			calls ? INSTRUCTIONS_PER_BRANCH
			      : MIN(loop->count / MAX(branches, 1), UINT8_MAX);
	}
}

static struct step_timing time_step(const struct builder *builder, unsigned index, uint64_t end)
{
	static struct loop loop;
	static struct step_timing timings[LONGEST_LOOP];
	static uint64_t traced_end;
	if (!index || end != traced_end) {
		loop_trace(traced_end = end, &loop);
		if (loop.count)
			time_loop(&loop, timings);
	}
	const struct step *step = &builder->steps[index];
	for (unsigned i = 0; i < loop.count; i++)
		if (loop.steps[i].address == builder->start.address + step->offset)
			return timings[i];
	return (struct step_timing){ time_alone(step->instruction.kind, &builder->effects[index]),
				     { .instructions_per_branch = INSTRUCTIONS_PER_BRANCH } };
}

// Whether the step's loop is sure to end where that of the step before does.
static bool follows_on(const struct builder *builder, const struct step *step)
{
	const struct step *before = step - 1;
	if (before->instruction.kind == INSTRUCTION_BRANCH)
		return branch_target_of(builder, before) > builder->start.address + before->offset;
	return before->instruction.kind != INSTRUCTION_FINAL;
}

const struct step_timing *executing_time_steps(const struct builder *builder)
{
	static struct step_timing timings[MOST_STEPS];
	loop_read_code(builder);
	uint64_t end = 0;
	for (unsigned i = 0; i < builder->step_count; i++) {
		const struct step *step = &builder->steps[i];
		uint64_t address = builder->start.address + step->offset;
		if (!i || !follows_on(builder, step))
			end = loop_find_end(address);
		timings[i] = time_step(builder, i, end);
		timings[i].load.hash = hash_of_code(address);
		timings[i].time +=
			branch_folded_plt_stub(builder, step).instructions ? TRANSFER_TIME : 0;
	}
	return timings;
}
