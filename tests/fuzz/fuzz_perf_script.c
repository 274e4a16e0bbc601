#include "profile_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	check_reader(perf_script_read, bytes, size);
	return 0;
}
