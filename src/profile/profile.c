#include "profile/profile.h"

#include "base/text.h"

#include <assert.h>
#include <string.h>

struct profile *profile_new(void)
{
	struct profile *profile = allocate(1, sizeof(*profile));
	names_add(&profile->names, UNKNOWN_NAME);
	return profile;
}

#define COPY_ARRAY(array)                                                                   \
	((array).items = copy_bytes((array).items, (array).count * sizeof(*(array).items)), \
	 (array).capacity = (array).count)

struct profile *profile_copy(const struct profile *profile)
{
	struct profile *copy = copy_bytes(profile, sizeof(*profile));
	copy->names = names_copy(&profile->names);
	copy->function_numbers = names_copy(&profile->function_numbers);
	copy->stack_index = copy->inlining_index = (struct row_index){ 0 };
	COPY_ARRAY(copy->events);
	COPY_ARRAY(copy->functions);
	COPY_ARRAY(copy->parts);
	COPY_ARRAY(copy->costs);
	COPY_ARRAY(copy->calls);
	COPY_ARRAY(copy->jumps);
	COPY_ARRAY(copy->inlinings);
	COPY_ARRAY(copy->stacks);
	COPY_ARRAY(copy->heap_shares);
	COPY_ARRAY(copy->timings);
	COPY_ARRAY(copy->notes);
	ARRAY_FOR_EACH(timing, copy->timings) {
		struct histogram shared = timing->durations;
		timing->durations = (struct histogram){ 0 };
		histogram_merge(&timing->durations, &shared);
	}
	copy->amounts.items =
		copy_bytes(profile->amounts.items,
			   profile->amounts.count * profile->events.count * sizeof(uint64_t));
	copy->amounts.capacity = copy->amounts.count;
	return copy;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	names_free(&profile->names);
	names_free(&profile->function_numbers);
	row_index_free(&profile->stack_index);
	row_index_free(&profile->inlining_index);
	ARRAY_FOR_EACH(timing, profile->timings)
		histogram_free(&timing->durations);
	free(profile->events.items);
	free(profile->functions.items);
	free(profile->parts.items);
	free(profile->costs.items);
	free(profile->calls.items);
	free(profile->jumps.items);
	free(profile->amounts.items);
	free(profile->inlinings.items);
	free(profile->stacks.items);
	free(profile->heap_shares.items);
	free(profile->timings.items);
	free(profile->notes.items);
	free(profile);
}

void free_profile(struct profile **profile)
{
	profile_free(*profile);
}

uint32_t profile_name(struct profile *profile, const char *text)
{
	if (!text[strspn(text, " ")])
		return 0;
	CLEANUP(free_memory) char *line = text_single_line(text);
	return names_add(&profile->names, line);
}

uint32_t profile_function(struct profile *profile, struct function function)
{
	uint32_t number = names_add_bytes(&profile->function_numbers, &function, sizeof(function));
	if (number == profile->functions.count)
		ARRAY_ADD(profile->functions, function);
	return number;
}

uint32_t profile_inlining(struct profile *profile, struct inlining inlining)
{
	const uint32_t key[] = { inlining.outer, inlining.name, inlining.file, inlining.call_file,
				 inlining.call_line };
	uint32_t index = ROW_INDEX_FIND(&profile->inlining_index, profile->inlinings, key);
	if (index == profile->inlinings.count)
		ARRAY_ADD(profile->inlinings, inlining);
	return index + 1;
}

void profile_note(struct profile *profile, const char *sentence)
{
	uint32_t name = profile_name(profile, sentence);
	ARRAY_FOR_EACH(note, profile->notes)
		if (*note == name)
			return;
	ARRAY_ADD(profile->notes, name);
}

size_t profile_find_event(const struct profile *profile, const char *name)
{
	for (size_t event = 0; event < profile->events.count; event++)
		if (strcmp(profile_event_name(profile, event), name) == 0)
			return event;
	return NO_EVENT;
}

static void add_column(struct profile *profile, uint32_t name)
{
	size_t events = profile->events.count;
	assert(events < MOST_EVENTS);
	uint64_t *wider = allocate(profile->amounts.capacity, (events + 1) * sizeof(*wider));
	for (uint32_t row = 0; row < profile->amounts.count; row++)
		amounts_add(wider + row * (events + 1), profile_amounts(profile, row), events);
	free(profile->amounts.items);
	profile->amounts.items = wider;
	ARRAY_ADD(profile->events, { name });
}

size_t profile_event(struct profile *profile, const char *name, const char *long_name)
{
	uint32_t number = profile_name(profile, name);
	size_t event = profile_find_event(profile, profile_text(profile, number));
	if (event == NO_EVENT) {
		event = profile->events.count;
		add_column(profile, number);
	}
	if (long_name)
		profile->events.items[event].long_name = profile_name(profile, long_name);
	return event;
}

uint32_t profile_new_amounts(struct profile *profile)
{
	size_t row_size = MAX(profile->events.count, 1) * sizeof(uint64_t);
	if (profile->amounts.count == profile->amounts.capacity) {
		profile->amounts.capacity = profile->amounts.capacity * 2 + 16;
		profile->amounts.items =
			reallocate(profile->amounts.items, profile->amounts.capacity, row_size);
	}
	memset(profile_amounts(profile, profile->amounts.count), 0, row_size);
	return profile->amounts.count++;
}

uint64_t *profile_add_cost(struct profile *profile, struct place place)
{
	// Neighbouring instructions mostly share a place.
	size_t count = profile->costs.count;
	if (!count || place_order(&profile->costs.items[count - 1].place, &place) != 0)
		ARRAY_ADD(profile->costs, { place, profile_new_amounts(profile) });
	return profile_amounts(profile, profile->costs.items[profile->costs.count - 1].amounts);
}

uint64_t *profile_add_call(struct profile *profile, struct call call)
{
	call.amounts = profile_new_amounts(profile);
	ARRAY_ADD(profile->calls, call);
	return profile_amounts(profile, call.amounts);
}

void profile_divide(struct profile *profile, size_t event, uint64_t divisor)
{
	for (uint32_t row = 0; row < profile->amounts.count; row++)
		profile_amounts(profile, row)[event] /= divisor;
}

uint64_t profile_total(const struct profile *profile, size_t event)
{
	uint64_t total = 0;
	ARRAY_FOR_EACH(cost, profile->costs)
		total += profile_amounts(profile, cost->amounts)[event];
	if (profile_has_places(profile))
		return total;
	ARRAY_FOR_EACH(stack, profile->stacks)
		total += profile_amounts(profile, stack->amounts)[event];
	return total;
}
