#include "probes/simulation/prefetcher.h"

#include "probes/simulation/simulators.h"
#include "runtime/memory.h"

#define LINES_AHEAD 5

void prefetcher_note(struct prefetcher *prefetcher, uint64_t address)
{
	struct prefetcher_stream *stream =
		&prefetcher->streams[address / PAGE_SIZE % PREFETCHER_STREAMS];
	unsigned shift = last_level.shape.cache.line_shift;
	uint64_t line = address >> shift;
	int64_t step = (int64_t)(line - stream->line);
	if (!step)
		return;
	stream->line = line;
	if (step == stream->direction)
		last_level_access(&last_level, &last_level.shape,
				  (line + LINES_AHEAD * step) << shift, 1, simulators_are_shared());
	else // The step that breaks a run begins no other.
		stream->direction = !stream->direction && (step == 1 || step == -1) ? (int)step : 0;
}
