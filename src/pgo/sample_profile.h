// Counts by source line, nested as the binary's functions were inlined: what LLVM calls a sample
// profile, and GCC an AutoFDO profile. It is made by the rules of llvm-profgen 19.
#pragma once

#include "base/names.h"
#include "pgo/binary.h"
#include "pgo/record.h"
#include "pgo/traffic.h"

struct sample_profile {
	record_list functions; // By falling total, then by name.
	struct names names;    // Equal names are the same pointer.
};

enum discriminator_use {
	DISCRIMINATORS_OF_LLVM,
	DISCRIMINATORS_OF_GCC, // From GCC 16.
	DISCRIMINATORS_IGNORED,
};

// Fails if no function with debug information ran.
struct error *sample_profile_build(struct binary *binary, const struct traffic *traffic,
				   enum discriminator_use use, struct sample_profile *out);
void sample_profile_free(struct sample_profile *profile);
