#include "formats/callgrind.h"

#include "profile/runs.h"
#include "profile/stacks.h"

#include <string.h>

typedef ARRAY_OF(char *) description_list;

static void join_parts(struct profile *profile)
{
	ARRAY_FOR_EACH(cost, profile->costs)
		cost->place.part = 0;
	ARRAY_FOR_EACH(call, profile->calls)
		call->from.part = 0;
	ARRAY_FOR_EACH(jump, profile->jumps)
		jump->from.part = 0;
	// The heaps of two processes have no common time.
	ARRAY_FOR_EACH(share, profile->heap_shares)
		if (share->part != profile->heap_shares.items[0].part) {
			profile->heap_shares.count = 0;
			break;
		}
	profile_normalize(profile);
}

// Returns whether it had to.
static bool invent_call_counts(struct profile *profile)
{
	ARRAY_FOR_EACH(call, profile->calls)
		if (call->count)
			return false;
	ARRAY_FOR_EACH(call, profile->calls)
		call->count = 1;
	return profile->calls.count;
}

// The files of one run are still that run when they are merged.
static void describe_run(const struct profile *profile, const struct run_facts *facts,
			 description_list *descriptions)
{
	if (!facts->options || facts->has_mixed_options)
		return;
	ARRAY_ADD(*descriptions, format_text("Run: %s%s", profile_text(profile, facts->first->run),
					     facts->has_several_runs ? "+" : ""));
	for (const char *line = facts->options; *line; line = strchr(line, '\n') + 1)
		ARRAY_ADD(*descriptions,
			  format_text("Option: %.*s", (int)strcspn(line, "\n"), line));
}

void callgrind_export(FILE *out, struct profile *profile)
{
	if (!profile_has_places(profile))
		stacks_flatten(profile);
	join_parts(profile);
	description_list descriptions = { 0 };
	struct run_facts facts = runs_of_profile(profile);
	describe_run(profile, &facts, &descriptions);
	if (invent_call_counts(profile))
		ARRAY_ADD(descriptions, format_text(CALLS_NOT_COUNTED));
	ARRAY_FOR_EACH(note, profile->notes)
		ARRAY_ADD(descriptions, format_text("Note: %s", profile_text(profile, *note)));

	struct callgrind_style style = { .lines = true,
					 .compress_names = true,
					 .compress_positions = true };
	ARRAY_FOR_EACH(cost, profile->costs)
		style.addresses |= cost->place.location.address != 0;
	const struct part *first = facts.first;
	bool is_whole = profile->parts.count == 1;
	struct callgrind_header header = {
		.pid = is_whole ? (int)first->pid : 0,
		.part = 1,
		.command = profile_text(profile, first->command),
		.trigger = is_whole && first->trigger ? profile_text(profile, first->trigger)
						      : "Export",
		.ending = facts.ending,
		.descriptions = descriptions.items,
		.description_count = descriptions.count,
	};
	callgrind_write(out, profile, &header, &style);
	ARRAY_FOR_EACH(description, descriptions)
		free(*description);
	free(descriptions.items);
}
