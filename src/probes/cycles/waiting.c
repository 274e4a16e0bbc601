#include "probes/cycles/waiting.h"

#include "probes/cycles/machine.h"
#include "probes/simulation/simulators.h"
#include "runtime/memory.h"

#define LINES_PER_PAGE (PAGE_SIZE >> MACHINE_LINE_SHIFT)

static const struct line_source sources[] = { FROM_SECOND_LEVEL, FROM_THIRD_LEVEL, FROM_MEMORY };
static struct last_level levels[COUNT_OF(sources) - 1];

void waiting_start(void)
{
	last_level_start(&levels[0], &MACHINE_SECOND_LEVEL, false);
	last_level_start(&levels[1], &MACHINE_THIRD_LEVEL, false);
}

static unsigned find_source(uint64_t address, unsigned size)
{
	unsigned level = 0;
	while (level < COUNT_OF(levels) &&
	       last_level_access(&levels[level], &levels[level].shape, address, size,
				 simulators_are_shared()) == REACHES_MEMORY)
		level++;
	return level;
}

static bool is_within(int64_t distance, int64_t longest)
{
	return distance && distance >= -longest && distance <= longest;
}

static bool continues_stream(struct miss_history *history, uint64_t line)
{
	uint64_t *latest = &history->pages[hash_of_code(line / LINES_PER_PAGE) % WATCHED_PAGES];
	int64_t step = (int64_t)(line - *latest);
	*latest = line;
	return is_within(step, LONGEST_STEP);
}

static bool continues_stride(struct watched_load *load, uint64_t line)
{
	int64_t stride = (int64_t)(line - load->line);
	bool continues = stride == load->stride && is_within(stride, LONGEST_STRIDE);
	load->line = line;
	load->stride = stride;
	return continues;
}

// How much of the window lies between the load's last miss and this one, in instructions. A
// misprediction in between has emptied the window.
static uint64_t gap_since(uint64_t time, const struct path_predictor *predictor,
			  const struct load_traits *traits)
{
	if (time <= predictor->latest_misprediction)
		return WINDOW_INSTRUCTIONS;
	uint64_t gap = (path_predictor_time(predictor) - time) * traits->instructions_per_branch;
	unsigned overlapping = traits->dependence == DEPENDENCE_NONE ? MOST_OVERLAPPING_MISSES : 2;
	return MIN(MAX(gap, WINDOW_INSTRUCTIONS / overlapping), WINDOW_INSTRUCTIONS);
}

uint32_t waiting_for(struct simulators *simulators, const struct access_site *site,
		     uint64_t address, unsigned size)
{
	__builtin_prefetch(last_level_set(&levels[1], &levels[1].shape, address));
	unsigned level = find_source(address, size);
	const struct line_source *source = &sources[level];
	uint64_t line = (address + size - 1) >> MACHINE_LINE_SHIFT;
	bool is_streamed = continues_stream(&simulators->miss_history, line);
	if (site->kind == ACCESS_FETCH)
		return is_streamed ? source->streaming_time : source->latency;

	struct watched_load *load =
		&simulators->miss_history.loads[site->load.hash % WATCHED_LOADS];
	if (continues_stride(load, line) || is_streamed)
		return source->streaming_time;
	if (site->load.dependence == DEPENDENCE_ON_LOADS)
		return source->latency;
	// Nothing waits for a write.
	uint64_t gap =
		site->kind == ACCESS_WRITE
			? WINDOW_INSTRUCTIONS / MOST_OVERLAPPING_MISSES
			: gap_since(load->times[level], &simulators->path_predictor, &site->load);
	load->times[level] = path_predictor_time(&simulators->path_predictor);
	return MAX(source->exposed_latency * gap / WINDOW_INSTRUCTIONS, source->streaming_time);
}
