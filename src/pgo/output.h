// Writes the file that the user asked for.
#pragma once

#include "pgo/binary.h"
#include "pgo/traffic.h"

enum pgo_format {
	FORMAT_LLVM,
	FORMAT_UNSYMBOLIZED,
	FORMAT_BOLT,
	FORMAT_GCC,
};

struct pgo_output {
	const char *path;
	enum pgo_format format;
	unsigned gcc_release; // Of the GCC that will read it; 0 for the one that built the binary.
	bool use_offset;      // Unsymbolized addresses count from the start of the code.
};

static inline bool pgo_format_needs_debug_info(enum pgo_format format)
{
	return format == FORMAT_LLVM || format == FORMAT_GCC;
}

// `fd` stands in for the path; or it is -1. `origin` says in a few words where the counts are from.
struct error *pgo_output_write(const struct pgo_output *output, int fd, struct binary *binary,
			       const struct traffic *traffic, const char *origin);
