// Matches the options that name functions and objects, and remembers what each has matched in any
// process. Threads share this freely.
#pragma once

#include "count/config.h"
#include "symbols/image.h"

struct rule choices_default_rule(const struct count_config *config);

// Changes the rule, which starts as the default, as the options say for the function that starts
// with the piece. Returns whether the function is skipped.
bool choices_apply(const struct count_config *config, struct image *image,
		   const struct piece *entry, struct rule *rule);

bool choices_skip_object(const struct count_config *config,
			 const char *path); // Its links are resolved.

// Skips one more object, at a program's request.
void choices_add_object(const char *wanted);

// Warns of each option that has matched nothing.
void choices_report_unmatched(const struct count_config *config);
