// What each site's events mean, and what the user's options say of each function.
#pragma once

#include "base/names.h"
#include "symbols/pattern.h"
#include "trace/config.h"
#include "trace/value_plans.h"

enum site_action {
	ACTION_UNKNOWN,
	ACTION_IGNORE,
	ACTION_ENTER,
	ACTION_ENTER_PART, // Of a function that the compiler has split.
	ACTION_ENTER_TAIL,
	ACTION_ENTER_INLINED,
	ACTION_EXIT,	  // Ends the call at its stack address.
	ACTION_EXIT_HOOK, // Ends a call of its function.
};

struct site_meaning {
	enum site_action action;
	uint32_t function;
	uint32_t frame_size; // What an event's value lacks of the stack address.
	uint32_t next;	     // Another site of the function; or 0.
};

// Both are NULL unless --args names the site's function.
struct site_values {
	const struct value_group *group;   // What comes before each of the site's events.
	const struct value_group *results; // What comes before the function's exits.
};

#define NO_ALARM UINT64_MAX

struct function_rule {
	uint64_t alarm; // A longer call triggers a snapshot.
	bool is_recorded, may_be_muted, has_values;
	bool has_original; // Not only clones of it have run.
	uint32_t first_site;

	// Its latest calls, for --mute-hot.
	uint32_t calls, tiny_calls;
	uint64_t counted_since;
};

struct sites {
	const struct trace_config *config;
	struct modules modules;
	uint32_t capacity;			// The program could change the channel's own.
	ARRAY_OF(struct site_meaning) meanings; // By a site's number.
	ARRAY_OF(struct function_rule) rules;	// By a function's.

	ARRAY_OF(struct site_values) values; // By a site's number; it may be shorter.
	struct value_planner planner;

	struct pattern *only, *skip, *triggers;
	struct names function_keys; // Numbered as the functions are.
	struct names starts;	    // Numbers the next array, by module and address.
	ARRAY_OF(struct known_start) known_starts;
	struct names block_names;
	ARRAY_OF(uint32_t) block_functions;
};

void sites_init(struct sites *sites, const struct trace_config *config,
		struct trace_channel *channel, struct catalog *catalog);
void sites_report_patterns(struct sites *sites); // Warns of those that matched nothing, at the end.

// Works out what the site means, if that is not known yet. NULL if the number is not that of a
// site.
const struct site_meaning *sites_judge(struct sites *sites, uint32_t number);

// The collector has judged a site before the program records any value there.
static inline struct site_values sites_values(const struct sites *sites, uint32_t number)
{
	return number < sites->values.count ? sites->values.items[number]
					    : (struct site_values){ 0 };
}

// Serves the producers that wait for a module to be read, or for a site to be judged.
void sites_answer(struct sites *sites);

uint32_t sites_block_function(struct sites *sites, const char *name);

// Its events are ignored from now on, and the hooks stop making them.
void sites_mute(struct sites *sites, uint32_t function);
