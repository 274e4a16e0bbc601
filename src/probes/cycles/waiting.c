#include "probes/cycles/waiting.h"

#include "probes/cycles/machine.h"
#include "probes/simulation/default_caches.h"
#include "runtime/memory.h"

#include <string.h>

#define LINES_PER_PAGE (PAGE_SIZE >> MACHINE_LINE_SHIFT)

static struct last_level second_level, third_level;

// The same as the caches' own, for the compiler to know.
static const struct last_level_shape second_shape = { { MACHINE_LINE_SHIFT, 2047, 8 }, 17, 32 };
static const struct last_level_shape third_shape = { { MACHINE_LINE_SHIFT, 8191, 16 }, 19, 64 };

void waiting_start(void)
{
	last_level_start(&second_level, &MACHINE_SECOND_LEVEL, false);
	last_level_start(&third_level, &MACHINE_THIRD_LEVEL, false);
	INVARIANT(!memcmp(&second_level.shape, &second_shape, sizeof(second_shape)) &&
		  !memcmp(&third_level.shape, &third_shape, sizeof(third_shape)));
}

// Takes the access through the further levels. Returns an index of `line_sources`.
static unsigned bring_from_source(uint64_t address, unsigned size)
{
	bool is_shared = simulators_are_shared();
	if (last_level_access(&second_level, &second_shape, address, size, is_shared) !=
	    REACHES_MEMORY)
		return 0;
	return 1 + (last_level_access(&third_level, &third_shape, address, size, is_shared) ==
		    REACHES_MEMORY);
}

static bool is_within(int64_t distance, int64_t longest)
{
	return (distance != 0) & ((uint64_t)distance + longest <= 2ul * longest);
}

// This and the next note the line, and return whether the prefetcher has asked for it.
static bool follow_stream(struct miss_history *history, uint64_t line)
{
	uint64_t *latest = &history->pages[hash_of_code(line / LINES_PER_PAGE) % WATCHED_PAGES];
	int64_t step = (int64_t)(line - *latest);
	*latest = line;
	return is_within(step, LONGEST_STEP);
}

static bool follow_stride(struct watched_load *load, uint64_t line)
{
	int64_t stride = (int64_t)(line - load->line);
	bool continues = (stride == load->stride) & is_within(stride, LONGEST_STRIDE);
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

static inline __attribute__((always_inline)) uint32_t time_miss(struct simulators *simulators,
								enum access_kind kind,
								struct load_traits traits,
								uint64_t last_byte, unsigned level)
{
	const struct line_source *source = &line_sources[level];
	uint64_t line = last_byte >> MACHINE_LINE_SHIFT;
	bool is_streamed = follow_stream(&simulators->miss_history, line);
	if (kind == ACCESS_FETCH)
		return is_streamed ? source->streaming_time : source->latency;

	struct watched_load *load = &simulators->miss_history.loads[traits.hash % WATCHED_LOADS];
	if (follow_stride(load, line) | is_streamed)
		return source->streaming_time;
	if (traits.dependence == DEPENDENCE_ON_LOADS)
		return source->latency;
	// Nothing waits for a write.
	uint64_t gap = kind == ACCESS_WRITE ? WINDOW_INSTRUCTIONS / MOST_OVERLAPPING_MISSES
					    : gap_since(load->times[level],
							&simulators->path_predictor, &traits);
	load->times[level] = path_predictor_time(&simulators->path_predictor);
	return MAX(source->exposed_latency * gap / WINDOW_INSTRUCTIONS, source->streaming_time);
}

uint32_t waiting_simulate(struct simulators *simulators, const struct access_site *site,
			  uint64_t address, unsigned size)
{
	return time_miss(simulators, site->kind, site->load, address + size - 1,
			 bring_from_source(address, size));
}

union lone_load {
	struct {
		union lone_access access;
		struct load_traits traits;
	};
	uint64_t bits;
};

static inline __attribute__((always_inline)) void book_miss(struct slot *slot, union lone_load load,
							    enum access_kind kind, uint64_t address,
							    unsigned level)
{
	uint64_t last_byte = address + load.access.size - 1;
	counter_book(slot, load.access.counter, EVENT_WAITING,
		     time_miss(slot_simulators(slot), kind, load.traits, last_byte, level));
}

static void search_levels(struct slot *slot, uint64_t record, uint64_t address)
{
	union lone_load load = { .bits = record };
	book_miss(slot, load, load.access.kind, address,
		  bring_from_source(address, load.access.size));
}

static void simulate(struct slot *slot, uint64_t record, uint64_t address)
{
	if (default_caches_access(slot, (union lone_load){ .bits = record }.access, address))
		search_levels(slot, record, address);
}

static void wait_for_near_code(struct slot *slot, uint64_t record, uint64_t address)
{
	book_miss(slot, (union lone_load){ .bits = record }, ACCESS_FETCH, address, 0);
}

static void wait_for_near_data(struct slot *slot, uint64_t record, uint64_t address)
{
	union lone_load load = { .bits = record };
	book_miss(slot, load, load.access.kind == ACCESS_WRITE ? ACCESS_WRITE : ACCESS_READ,
		  address, 0);
}

struct miss_handler waiting_new_handler(uint32_t fragment, const struct access *access)
{
	static const struct miss_stages code = { simulate, &second_level, search_levels,
						 wait_for_near_code, &third_level };
	static const struct miss_stages data = { simulate, &second_level, search_levels,
						 wait_for_near_data, &third_level };
	union lone_load load = { { lone_access_new(fragment, access, EVENT_WAITING & ~1),
				   access->load } };
	if (access->kind == ACCESS_FETCH)
		return (struct miss_handler){ quick_miss_routine(access, &code), load.access.bits };
	return (struct miss_handler){ quick_miss_routine(access, &data), load.bits };
}
