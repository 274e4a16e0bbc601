// Whether a user's pattern means a function, in any form in which everycall prints its name.
//
// A form may lack the return type, the parameters, clone suffixes, the symbol version and argument
// values, and may say std::string. In a pattern, "..." stands for what a shortened name left out.
#pragma once

#include "symbols/pattern.h"

bool name_matches(const char *pattern, const char *name);

// Like pattern_try(). The object, which may be NULL, lets "libm.so.6+0x1a40" name a function that
// has no symbol.
bool name_try(struct pattern *pattern, const char *name, const char *object);

// That label; or NULL if the function has a symbol, or its object is unknown.
char *name_by_offset(const char *name, const char *object);

// The same for --hide-object, which goes by the base name unless its pattern has a slash.
bool object_try(struct pattern *pattern, const char *path);
void object_pattern_finish(struct pattern *pattern);
