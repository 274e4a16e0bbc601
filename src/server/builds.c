#include "server/builds.h"

#include "base/text.h"
#include "profile/function_name.h"

#include <string.h>

#define NONE UINT32_MAX

// The objects that one profile has and the other has not.
struct own_objects {
	const struct profile *profile;
	struct names paths;
};

static struct own_objects find_own(const struct profile *profile, const struct profile *other)
{
	CLEANUP(names_free) struct names shared = { 0 };
	ARRAY_FOR_EACH(function, other->functions)
		names_add(&shared, profile_text(other, function->object));
	struct own_objects own = { profile };
	ARRAY_FOR_EACH(function, profile->functions)
		if (function->object &&
		    !names_contain(&shared, profile_text(profile, function->object)))
			names_add(&own.paths, profile_text(profile, function->object));
	return own;
}

static uint32_t number_in(const struct names *names, const char *text)
{
	uint32_t number;
	return names_find_bytes(names, text, strlen(text), &number) ? number : NONE;
}

static uint32_t by_base_name(const struct own_objects *new, const char *path)
{
	uint32_t found = NONE;
	for (uint32_t i = 0; i < new->paths.all.count; i++) {
		if (strcmp(text_base_name(names_text(&new->paths, i)), text_base_name(path)) != 0)
			continue;
		if (found != NONE)
			return NONE;
		found = i;
	}
	return found;
}

static uint32_t by_functions(const struct profile *old, uint32_t object,
			     const struct own_objects *new)
{
	CLEANUP(names_free) struct names functions = { 0 };
	ARRAY_FOR_EACH(function, old->functions)
		if (function->object == object &&
		    !function_name_is_address(profile_text(old, function->name)))
			names_add(&functions, profile_text(old, function->name));
	CLEANUP(free_memory) size_t *votes = allocate(new->paths.all.count, sizeof(*votes));
	uint32_t best = NONE;
	ARRAY_FOR_EACH(function, new->profile->functions) {
		uint32_t path =
			number_in(&new->paths, profile_text(new->profile, function->object));
		if (path == NONE ||
		    !names_contain(&functions, profile_text(new->profile, function->name)))
			continue;
		if (++votes[path] * 2 > functions.all.count &&
		    (best == NONE || votes[path] > votes[best]))
			best = path;
	}
	return best;
}

void builds_align(struct profile *old, const struct profile *new)
{
	struct own_objects gone = find_own(old, new), added = find_own(new, old);
	CLEANUP(free_memory) bool *is_taken = allocate(added.paths.all.count, sizeof(*is_taken));
	ARRAY_FOR_EACH(path, gone.paths.all) {
		uint32_t object = names_add(&old->names, path->bytes);
		uint32_t heir = by_base_name(&added, path->bytes);
		heir = heir == NONE ? by_functions(old, object, &added) : heir;
		if (heir == NONE || is_taken[heir])
			continue;
		is_taken[heir] = true;
		uint32_t renamed = names_add(&old->names, names_text(&added.paths, heir));
		ARRAY_FOR_EACH(function, old->functions)
			if (function->object == object)
				function->object = renamed;
	}
	names_free(&gone.paths);
	names_free(&added.paths);
}
