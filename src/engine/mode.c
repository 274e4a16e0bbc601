#include "engine/mode.h"

#include "engine/collector.h"
#include "engine/world.h"

struct mode mode;

_Static_assert(offsetof(struct mode, hot_mask) == MODE_HOT_MASK, "assembly offset");

// The second tier has none of the probes that must see every branch.
static void choose_tiers(void)
{
	const struct session_settings *settings = &session->settings;
	bool watches_branches = (mode_simulates() && (settings->simulation.branches ||
						      settings->simulation.line_use)) ||
				settings->collect_jumps || settings->blocks_per_dump;
	mode.hot_mask = UINT64_MAX;
	if (settings->hot_calls && !watches_branches && !mode_keeps_stacks())
		mode.hot_mask = (1ul << (63 - __builtin_clzl(settings->hot_calls))) - 1;
}

void mode_set_instrumented(bool is_instrumented)
{
	const struct session_settings *settings = &session->settings;
	session->is_instrumented = is_instrumented;
	if (!is_instrumented)
		mode.measure = settings->is_tracing ? MEASURE_TIMELINE : MEASURE_NOTHING;
	else if (simulation_is_wanted(&settings->simulation))
		mode.measure = MEASURE_SIMULATION;
	else
		mode.measure = MEASURE_COUNTS;
	choose_tiers();
}

void mode_start_polling(void)
{
	if (!mode.polls)
		world_flush();
	mode.polls = true;
	choose_tiers();
}
