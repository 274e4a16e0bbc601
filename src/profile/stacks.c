#include "profile/stacks.h"

uint32_t stacks_push(struct profile *profile, uint32_t part, uint32_t parent, uint32_t function)
{
	const uint32_t key[] = { parent, function, part };
	uint32_t index = names_add_bytes(&profile->stack_numbers, key, sizeof(key));
	if (index == profile->stacks.count)
		ARRAY_ADD(profile->stacks,
			  { parent, function, part, profile_new_amounts(profile) });
	return index;
}
