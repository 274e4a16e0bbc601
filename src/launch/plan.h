// Tells the engine where an object's functions are.
#pragma once

#include "launch/client.h"

// Lets the session's tables name so many objects, as those of saved code do before the process has
// mapped them. Such rows have no costs; if a damaged one has, another image stands in for its own.
void plan_expect_objects(struct client *client, uint32_t count);

// Returns the object for code of the image that is mapped at the address, or 0.
uint32_t plan_mapping(struct client *client, struct image *image, uint64_t address,
		      uint64_t offset);

// Returns the rule's number in the session, and adds the rule if it is new.
uint16_t plan_rule(struct session *session, const struct rule *rule);
