// What profilers and compilers add to a function's name.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The length of a Callgrind name without its recursion level and its callers: 1 for "f'2'main".
// *is_nested says whether it names an activation that runs inside another of the same function.
size_t function_name_base(const char *name, bool *is_nested);

// A copy without what differs from build to build: clone suffixes, hashes, symbol versions and
// the tiers of JavaScript functions.
char *function_name_plain(const char *name);

// Where the values of a function that is split by argument begin, or else the name's end.
const char *function_name_buckets(const char *name);

// Where the name proper begins, after the return type that a C++ template's name has.
const char *function_name_after_return_type(const char *name);

// Steps from `c` over one character, and keeps count of the open brackets. It takes in one step
// what only looks like a bracket: an operator's name, an arrow, a bucket or a quoted value.
const char *function_name_step(const char *name, const char *c, int *depth);

bool function_name_is_address(const char *name);

// Whether it is one of the frames above main() or above a thread's function.
bool function_name_is_startup(const char *name);
