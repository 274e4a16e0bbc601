// Tells the engine where an object's functions are, and which are skipped.
#pragma once

#include "channel/session.h"
#include "count/config.h"
#include "symbols/image.h"

// For each of a session's objects; the first is NULL.
typedef ARRAY_OF(struct image *) image_list;

// Returns the object for code of the image that is mapped at the address, or 0.
uint32_t plan_mapping(const struct count_config *config, struct session *session,
		      image_list *images, struct image *image, uint64_t address, uint64_t offset);

// Skips one more object from now on. Returns whether that changes one that is loaded.
bool plan_skip_object(const struct count_config *config, struct session *session,
		      const image_list *images, const char *wanted);
