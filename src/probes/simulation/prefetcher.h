// --simulate-hwpref: Callgrind's model of a prefetcher, which follows runs of neighbouring lines
// and brings a later one into the last level.
#pragma once

#include <stdint.h>

#define PREFETCHER_STREAMS 8

// A zeroed one has seen nothing. A page's number chooses its stream.
struct prefetcher {
	struct prefetcher_stream {
		uint64_t line;
		int direction; // 1, -1, or 0 if the stream is in no run.
	} streams[PREFETCHER_STREAMS];
};

// Before the access goes to the last level.
void prefetcher_note(struct prefetcher *prefetcher, uint64_t address);
