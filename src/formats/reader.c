#include "formats/reader.h"

#include "profile/stacks.h"

#include <string.h>

// Sharing a part only saves memory, so the search for one need not be complete.
#define MOST_SEARCHED_PARTS 4096

struct error *reading_event(struct reading *reading, const char *name, size_t *event)
{
	*event = profile_find_event(reading->profile, name);
	// One place is kept for the event of a trace.
	if (*event == NO_EVENT && reading->profile->events.count >= MOST_EVENTS - 1)
		return input_fault(reading->input, "more events than the limit of %d",
				   MOST_EVENTS - 1);
	if (*event == NO_EVENT)
		*event = profile_event(reading->profile, name, NULL);
	return NULL;
}

struct error *reading_too_large(const struct reading *reading, size_t event)
{
	return input_fault(reading->input, "the total of %s does not fit in 64 bits",
			   profile_event_name(reading->profile, event));
}

struct error *reading_too_deep(const struct reading *reading)
{
	return input_fault(reading->input, "the stack is deeper than the limit of %d frames",
			   DEEPEST_STACK);
}

void reading_skip_stacks(struct reading *reading)
{
	if (!reading->skips_stacks)
		stacks_drop(reading->profile);
	reading->skips_stacks = true;
}

uint32_t reading_add_part(struct reading *reading, struct part part)
{
	struct profile *profile = reading->profile;
	const char *command = profile_text(profile, part.command);
	part.program = names_add_bytes(&profile->names, command, strcspn(command, " "));
	ARRAY_ADD(profile->parts, part);
	for (uint32_t i = 0;
	     !reading->detail.parts && i < MIN(profile->parts.count, MOST_SEARCHED_PARTS); i++)
		if (profile->parts.items[i].program == part.program)
			return i;
	return profile->parts.count - 1;
}
