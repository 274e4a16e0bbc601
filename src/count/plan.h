// Puts the options that name functions and objects into the engine's plans.
#pragma once

#include "count/config.h"
#include "launch/client.h"

// Sets the flags and the rule of the range that stands for the piece.
void plan_apply_options(const struct count_config *config, struct session *session,
			struct image *image, const struct piece *piece, struct plan_range *range);

uint32_t plan_object_flags(const struct count_config *config, const struct image *image);

// Skips one more object from now on. Returns whether that changes one that is loaded.
bool plan_skip_object(const struct count_config *config, const struct client *client,
		      const char *wanted);
