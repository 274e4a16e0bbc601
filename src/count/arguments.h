// `count --separate-par`: adds the arguments that split a function to its rule, and spells their
// values. Threads share this freely.
#pragma once

#include "base/argument.h"
#include "count/scope_name.h"

// Warns if the split cannot be made as it was asked for. `option` is as the user wrote it.
void arguments_add_split(const char *option, const struct split *split, struct image *image,
			 const struct piece *entry, const char *function, struct rule *rule);

// Warns if the next argument by position has another type in debug information. Unpacking that is
// slow, so the program does not wait for it at its start. Returns false if none is left.
bool arguments_check_next(void);

// Such as `size=3` or `9<p1<100`.
void arguments_put_value(FILE *out, const struct namer *namer, const struct parameter *parameter,
			 const struct argument_value *value);
