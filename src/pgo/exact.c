// What left an instruction by no branch fell through to the next, and what reached an instruction
// in neither way came from outside. Ranges start and end so that they cover each step from one
// instruction to the next as often as it was made, just as those of a complete branch trace would.
#include "pgo/exact.h"

struct instruction_count {
	uint64_t address, count;
};

struct sweep {
	struct code *code;
	struct pair_counts ranges, branches;
	struct pair_counts departures, arrivals; // By branches, for an address twice.
	pair_list open;				 // Ranges with no end yet, the newest last.
};

static void add_branch(struct sweep *sweep, struct pair branch)
{
	pair_counts_add(&sweep->departures, branch.from, branch.from, branch.count);
	uint64_t target = code_target(sweep->code, branch.from) ?: branch.to;
	if (!code_at(sweep->code, target).length)
		return;
	pair_counts_add(&sweep->branches, branch.from, target, branch.count);
	pair_counts_add(&sweep->arrivals, target, target, branch.count);
}

static bool is_jump(struct code *code, struct pair step)
{
	struct code_mark mark = code_at(code, step.from);
	return mark.kind == CODE_JUMP || mark.kind == CODE_INDIRECT_JUMP ||
	       (mark.kind == CODE_CONDITIONAL_JUMP && step.to != step.from + mark.length);
}

static void add_branches(struct sweep *sweep, const struct exact_counts *counts)
{
	pair_list calls = pair_counts_list(&counts->calls),
		  steps = pair_counts_list(&counts->steps),
		  jumps = pair_counts_list(&counts->jumps);
	ARRAY_FOR_EACH(call, calls)
		if (code_at(sweep->code, call->from).kind > CODE_PLAIN)
			add_branch(sweep, *call);
	ARRAY_FOR_EACH(step, steps)
		if (is_jump(sweep->code, *step))
			add_branch(sweep, *step);
	ARRAY_FOR_EACH(jump, jumps)
		if (is_jump(sweep->code, *jump) &&
		    !pair_counts_get(&counts->steps, jump->from, jump->to))
			add_branch(sweep, *jump);
	free(calls.items);
	free(steps.items);
	free(jumps.items);
}

// Counts of a thread that was killed may be short, so a difference can go below zero.
static uint64_t unexplained(const struct pair_counts *explained,
			    struct instruction_count instruction)
{
	uint64_t count = pair_counts_get(explained, instruction.address, instruction.address);
	return instruction.count - MIN(count, instruction.count);
}

static uint64_t fall_throughs(struct sweep *sweep, struct instruction_count before,
			      struct instruction_count after)
{
	struct code_mark mark = code_at(sweep->code, before.address);
	if (before.address + mark.length != after.address ||
	    (mark.kind != CODE_PLAIN && mark.kind != CODE_CONDITIONAL_JUMP))
		return 0;
	uint64_t left = unexplained(&sweep->departures, before),
		 entered = unexplained(&sweep->arrivals, after);
	return MIN(left, entered);
}

static void end_ranges(struct sweep *sweep, uint64_t last, uint64_t count)
{
	while (count) {
		struct pair *newest = &sweep->open.items[sweep->open.count - 1];
		uint64_t ended = MIN(count, newest->count);
		pair_counts_add(&sweep->ranges, newest->from, last, ended);
		count -= ended;
		newest->count -= ended;
		sweep->open.count -= !newest->count;
	}
}

static void advance(struct sweep *sweep, struct instruction_count before,
		    struct instruction_count after)
{
	uint64_t fallen = fall_throughs(sweep, before, after),
		 from_outside = unexplained(&sweep->arrivals, after) - fallen;
	end_ranges(sweep, before.address, before.count - fallen);
	if (after.count > fallen)
		ARRAY_ADD(sweep->open, { .from = after.address, .count = after.count - fallen });
	if (from_outside)
		pair_counts_add(&sweep->branches, EXTERNAL, after.address, from_outside);
}

void exact_counts_to_traffic(const struct exact_counts *counts, struct code *code,
			     struct traffic *out)
{
	struct sweep sweep = { code };
	add_branches(&sweep, counts);
	pair_list runs = pair_counts_list(&counts->runs);
	stretch_list stretches = stretches_of(&runs);
	struct instruction_count before = { EXTERNAL };
	ARRAY_FOR_EACH(stretch, stretches) {
		for (uint64_t address = code_next(code, stretch->start); address < stretch->end;
		     address = code_next(code, address + 1)) {
			struct instruction_count after = { address, stretch->count };
			advance(&sweep, before, after);
			before = after;
		}
	}
	end_ranges(&sweep, before.address, before.count);

	*out = (struct traffic){ pair_counts_list(&sweep.ranges),
				 pair_counts_list(&sweep.branches) };
	pair_counts_free(&sweep.ranges);
	pair_counts_free(&sweep.branches);
	pair_counts_free(&sweep.departures);
	pair_counts_free(&sweep.arrivals);
	free(sweep.open.items);
	free(stretches.items);
	free(runs.items);
}
