#include "probes/simulation/simulators.h"

#include "engine/collector.h"
#include "engine/simulation_probe.h"
#include "probes/flow.h"
#include "probes/simulation/line_use.h"
#include "probes/simulation/predictor.h"
#include "probes/simulation/totals.h"

#include <string.h>

struct first_level_shape instruction_shape, data_shape;
struct last_level last_level;

void probe_start_simulation(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	totals_start();
	if (simulation->branches)
		predictor_start();
	if (simulation->cycles)
		waiting_start();
	if (!simulation_tests_accesses(simulation))
		return;
	instruction_shape = first_level_shape_of(&simulation->instructions);
	data_shape = first_level_shape_of(&simulation->data);
	if (simulation->caches)
		last_level_start(&last_level, &simulation->last_level, simulation->write_backs);
	if (simulation->line_use)
		line_use_start();
}

static bool has_first_levels(void)
{
	return data_shape.table_mask;
}

static void clear_first_levels(struct simulators *simulators)
{
	first_level_clear(&simulators->instructions, &instruction_shape);
	first_level_clear(&simulators->data, &data_shape);
}

void probe_reset_simulators(struct slot *slot)
{
	const struct simulation *simulation = &session->settings.simulation;
	struct simulators *simulators = slot_simulators(slot);
	if (simulation->branches)
		memset(&simulators->predictor, 0, sizeof(simulators->predictor));
	if (simulation->cycles)
		flow_clear(simulators, offsetof(struct simulators, operands));
	if (!has_first_levels())
		return;
	simulators->prefetcher = (struct prefetcher){ 0 };
	clear_first_levels(simulators);
}

void probe_copy_simulators(struct slot *to, const struct slot *from)
{
	struct simulators *copy = slot_simulators(to);
	const struct simulators *original = slot_simulators(from);
	to->clock = from->clock;
	if (session->settings.simulation.branches)
		copy->predictor = original->predictor;
	if (!has_first_levels())
		return;
	copy->prefetcher = original->prefetcher;
	clear_first_levels(copy);
	first_level_copy(&copy->instructions, &original->instructions, &instruction_shape);
	first_level_copy(&copy->data, &original->data, &data_shape);
}

void probe_thread_resumes(struct slot *slot)
{
	slot->clock++; // The tests that are passed over would have advanced it.
}
