// A profile: functions, their own cost at each position, and the calls between them.
#pragma once

#include "base/names.h"

#include <stdbool.h>

// All three are numbers in the profile's names.
struct function {
	uint32_t object, file, name;
};

// A field that is unknown, or not wanted, is 0.
struct location {
	uint64_t address;
	uint32_t file, line;
	uint32_t inlined; // The name of the innermost inlined function.
};

// Beside instructions: atomic instructions, system calls, and their elapsed and CPU time.
#define OTHER_EVENTS 4

struct cost {
	uint32_t function;
	struct location location;
	uint64_t instructions;
	uint64_t others[OTHER_EVENTS];
};

struct call {
	struct cost from; // The inclusive cost, at the call site.
	uint32_t callee;
	struct location target;
	uint64_t count;
};

struct jump {
	struct cost from; // With no cost.
	struct location target;
	bool is_conditional;
	uint64_t taken, executed;
};

// The name number 0.
#define UNKNOWN_NAME "???"

struct profile {
	struct names names;
	struct names function_numbers; // Of the bytes of each struct function.
	ARRAY_OF(struct function) functions;
	ARRAY_OF(struct cost) costs;
	ARRAY_OF(struct call) calls;
	ARRAY_OF(struct jump) jumps;
};

struct profile *profile_new(void);
struct profile *profile_copy(const struct profile *profile); // Accepts NULL, for an empty one.
void profile_free(struct profile *profile);		     // Accepts NULL.

// A name is kept as one line of text, whatever it holds.
uint32_t profile_name(struct profile *profile, const char *text);
uint32_t profile_function(struct profile *profile, struct function function);

// Sorts costs, calls and jumps by function and location, and adds up those that are alike.
void profile_normalize(struct profile *profile);

uint64_t profile_total(const struct profile *profile);

// The order of a normalized profile, for two of struct cost.
int cost_order(const void *left, const void *right);
void cost_add(struct cost *to, const struct cost *from);
