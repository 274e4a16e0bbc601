// BOLT's pre-aggregated profile. "B FROM TO COUNT MISPREDICTS" is a taken branch, and
// "F FIRST LAST COUNT" credits each edge that falls through between two instructions.
#include "pgo/writers.h"

#include <inttypes.h>

static void write_fall_through(FILE *out, uint64_t first, uint64_t last, uint64_t count)
{
	fprintf(out, "F %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", first, last, count);
}

// The call that a branch from outside or from a return instruction completes, or 0.
static uint64_t completed_call(struct code *code, uint64_t target)
{
	// A call that never returns may stand right before the next function.
	const struct piece *piece = functions_find(code->functions, target);
	return piece && piece->start == target ? 0 : code_call_before(code, target);
}

// To BOLT a call falls through to its return address, and a return is no edge.
static void write_branch(FILE *out, struct code *code, const struct pair *branch)
{
	bool is_return = code_at(code, branch->from).kind == CODE_RETURN;
	uint64_t call =
		is_return || branch->from == EXTERNAL ? completed_call(code, branch->to) : 0;
	if (call)
		write_fall_through(out, call, branch->to, branch->count);
	else if (branch->from == EXTERNAL)
		fprintf(out, "B X:0 %" PRIx64 " %" PRIu64 " 0\n", branch->to, branch->count);
	else if (!is_return)
		fprintf(out, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n", branch->from, branch->to,
			branch->count);
}

void bolt_write(FILE *out, const struct traffic *traffic, struct code *code)
{
	ARRAY_FOR_EACH(branch, traffic->branches)
		write_branch(out, code, branch);
	ARRAY_FOR_EACH(range, traffic->ranges)
		write_fall_through(out, range->from, range->to, range->count);
}
