#include "engine/mode.h"

#include "engine/collector.h"
#include "engine/world.h"

struct mode mode;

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
}

void mode_start_polling(void)
{
	if (!mode.polls)
		world_flush();
	mode.polls = true;
}
