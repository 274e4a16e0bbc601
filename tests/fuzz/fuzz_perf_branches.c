// Reads `perf script` text with branch stacks as a recording of this very program, and writes every
// format from it.
#include "fuzz.h"

#include "pgo/branch_samples.h"
#include "pgo/output.h"

static void check(struct code *code, const struct traffic *traffic)
{
	ARRAY_FOR_EACH(range, traffic->ranges)
		if (range->from > range->to || !code_at(code, range->from).length ||
		    !code_at(code, range->to).length)
			abort();
	ARRAY_FOR_EACH(branch, traffic->branches)
		if (!code_at(code, branch->to).length)
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static struct binary *binary;
	if (!binary && binary_open("/proc/self/exe", true, &binary))
		abort();

	CLEANUP(input_close) struct input *input = NULL;
	CLEANUP(traffic_free) struct traffic traffic = { 0 };
	uint64_t samples;
	struct error *error =
		input_open(fuzz_file(bytes, size), &input)
			?: branch_samples_read(input, binary, NULL, &traffic, &samples);
	check(&binary->code, &traffic);
	for (enum pgo_format format = FORMAT_LLVM; !error && format <= FORMAT_GCC; format++)
		error_free(pgo_output_write(&(struct pgo_output){ "/dev/null", format }, -1, binary,
					    &traffic, "the input"));
	error_free(error);
	return 0;
}
