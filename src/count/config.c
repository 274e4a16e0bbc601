#include "count/config.h"

#include "count/choices.h"

static bool runs_threads_serially(const struct count_config *config)
{
	if (config->threads != THREADS_UNCHOSEN)
		return config->threads == THREADS_SERIAL;
	return config->settings.repeatable || config->wants_fair_scheduling ||
	       config->dialect != DIALECT_OWN;
}

static void apply_codspeeds_rules(struct count_config *config)
{
	struct session_settings *settings = &config->settings;
	bool is_callgrind = config->dialect == DIALECT_CALLGRIND;
	config->follows_codspeed |= settings->inherits_instrumentation ||
				    (is_callgrind && (config->skipped_objects.count ||
						      settings->simulation.instruction_costs));
	settings->dumps_all_threads = config->follows_codspeed;
	settings->reports_children = config->follows_codspeed || is_callgrind;
}

void config_derive_settings(struct count_config *config)
{
	struct session_settings *settings = &config->settings;
	apply_codspeeds_rules(config);
	settings->shows_haswell |= settings->repeatable;
	settings->serial_threads = runs_threads_serially(config);
	settings->is_cachegrind = config->dialect == DIALECT_CACHEGRIND;
	settings->simulation.modifying_reads = settings->is_cachegrind;
	settings->default_rule = choices_default_rule(config);
	settings->most_callers = config->callers;
	settings->stacks_have_sites = config->inlined_functions;
	settings->always_needs_levels = settings_count_levels(settings, &settings->default_rule);
	ARRAY_FOR_EACH(choice, config->choices) {
		if (choice->kind == CHOICE_CALLERS)
			settings->most_callers = MAX(settings->most_callers, choice->number);
		settings->always_needs_levels |=
			choice->kind == CHOICE_TRIGGER || choice->kind == CHOICE_LEVELS;
	}
}
