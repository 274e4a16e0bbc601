#include "probes/simulators.h"

#include "engine/collector_link.h"
#include "engine/probe.h"
#include "probes/predictor.h"
#include "runtime/memory.h"

#include <string.h>

// Translated code compares only 32 bits of an instruction line's key, and these must hold all that
// the entry's place does not say.
#define INSTRUCTION_KEY_ROTATION 16

struct cache_shape instruction_shape, data_shape, last_level_shape;
void *last_level;

void probe_start_simulation(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	if (simulation->branches)
		predictor_start();
	if (!simulation->caches)
		return;
	instruction_shape = cache_shape_of(&simulation->instructions, INSTRUCTION_KEY_ROTATION);
	data_shape = cache_shape_of(&simulation->data, 0);
	last_level_shape = cache_shape_of(&simulation->last_level, 0);
	size_t size = align_up(last_level_size(&last_level_shape), PAGE_SIZE);
	if (last_level)
		pages_clear(last_level, size);
	else
		last_level = pages_map(size);
}

void probe_reset_simulators(struct slot *slot)
{
	const struct simulation *simulation = &session->settings.simulation;
	struct simulators *simulators = slot_simulators(slot);
	if (simulation->branches)
		memset(&simulators->predictor, 0, sizeof(simulators->predictor));
	if (!last_level)
		return;
	first_level_clear(&simulators->instructions, &instruction_shape);
	first_level_clear(&simulators->data, &data_shape);
}

void probe_copy_simulators(struct slot *to, const struct slot *from)
{
	struct simulators *copy = slot_simulators(to);
	const struct simulators *original = slot_simulators(from);
	probe_reset_simulators(to);
	to->clock = from->clock;
	if (session->settings.simulation.branches)
		copy->predictor = original->predictor;
	if (!last_level)
		return;
	first_level_copy(&copy->instructions, &original->instructions, &instruction_shape);
	first_level_copy(&copy->data, &original->data, &data_shape);
}
