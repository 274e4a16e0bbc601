// What --args records of each function, and the recipes in the channel that read it.
#pragma once

#include "base/names.h"
#include "symbols/parameters.h"
#include "symbols/pattern.h"
#include "trace/config.h"
#include "trace/modules.h"

// The values that are read at one point: at a function's entry, or at its exits.
struct value_group {
	reader_list readers;
	uint32_t *names;		    // For each reader, its index in the catalog.
	uint16_t first_recipe, plain_words; // For its sites.
	const uint8_t *unreadable;	    // The list for a call whose values did not come.
	uint32_t process;		    // One that runs the function, for the names of globals.
};

struct value_plan {
	struct value_group arguments, results;
};

struct value_planner {
	const struct trace_config *config;
	struct modules *modules;
	struct pattern *patterns;    // One for each --args.
	struct names argument_names; // Numbered as in the catalog.
	struct names recipe_lists;
	ARRAY_OF(uint16_t) first_recipes; // For each of those.
	uint32_t recipe_count;
};

void value_planner_init(struct value_planner *planner, const struct trace_config *config,
			struct modules *modules);

// Warns of those that matched nothing.
void value_planner_report_patterns(struct value_planner *planner);

// Returns whether any option names the function, and notes that those have matched.
bool value_planner_try(struct value_planner *planner, const char *function);

// Warns that the options which name the function cannot apply to it.
void value_planner_refuse(const struct value_planner *planner, const char *function,
			  const char *reason);

// For the function, or the clone of one, that the site is in. It lasts to the end of the run.
const struct value_plan *value_plan_new(struct value_planner *planner, const struct site *site,
					struct code_place code, const char *function);
