#include "probes/heap/samples.h"

#include "engine/collector.h"
#include "engine/thread.h"
#include "probes/heap/paths.h"
#include "runtime/memory.h"

#include <string.h>

// A sample visits every path, which must stay a small part of the run.
#define LEAST_INSTRUCTIONS_FOR_A_PATH 256
#define FIRST_INTERVAL 1024

static _Atomic bool is_sampling;
static _Atomic uint64_t interval;

void samples_start(void)
{
	is_sampling = false;
	interval = FIRST_INTERVAL;
}

static void thin_out(void)
{
	struct heap_sample *samples = heap_table->samples;
	uint32_t kept = 1;
	interval = 2 * interval;
	for (uint32_t i = 1; i < heap_table->sample_count; i++) {
		const struct heap_sample *sample = &samples[i];
		if (sample->to / interval != samples[kept - 1].to / interval && kept++ != i)
			memcpy(&samples[kept - 1], sample,
			       (const char *)(sample->shares + sample->share_count) -
				       (const char *)sample);
	}
	heap_table->sample_count = kept;
}

static void take_sample(uint64_t now)
{
	while (heap_table->sample_count == MOST_HEAP_SAMPLES)
		thin_out();
	struct heap_sample *sample = &heap_table->samples[heap_table->sample_count];
	uint32_t paths = heap_path_count(heap_table), count = 0;
	uint64_t live = heap_table->size.live;
	for (uint32_t path = 0; path < paths && count < MOST_HEAP_SHARES; path++) {
		uint64_t bytes = heap_table->paths[path].live;
		if (bytes > live / MOST_HEAP_SHARES)
			sample->shares[count++] = (struct heap_sample_share){ path, bytes };
	}
	sample->from = heap_table->next_sample_time;
	sample->to = now;
	sample->live = live;
	sample->share_count = count;
	heap_table->sample_count++;
	heap_table->next_sample_time =
		now + MAX(interval, (uint64_t)paths * LEAST_INSTRUCTIONS_FOR_A_PATH);
}

void samples_look_at_all_threads(struct heap_clock *clock, int64_t own)
{
	int64_t now = 0;
	uint32_t slots = session->slot_count;
	for (uint32_t i = 0; i < slots; i++)
		now += threads[i]->is_profiled ? samples_instructions_of(threads[i]->counted_slot)
					       : 0;
	clock->others = now - own;
	if (!atomic_exchange(&is_sampling, true)) {
		if (now >= (int64_t)heap_table->next_sample_time)
			take_sample(now);
		is_sampling = false;
	}
	// The others may run as fast as this one. Looking at them must stay cheap, too.
	int64_t wait = ((int64_t)heap_table->next_sample_time - now) / MAX(slots, 1);
	clock->next_look = own + MAX(wait, (int64_t)(slots - 1) * FIRST_INTERVAL);
}
