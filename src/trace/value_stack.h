// One thread's records of values, until the entry or the exit comes that they belong to.
//
// It is a stack, since a signal handler may make calls of its own between the two.
#pragma once

#include "trace/lane.h"

// A zeroed one is empty.
struct value_stack {
	ARRAY_OF(struct raw_event) records;
	struct bytes list;
};

void value_stack_free(struct value_stack *stack);
void value_stack_push(struct value_stack *stack, const struct raw_event *record);

// Takes the arguments of an entry at the site. Their list lasts until the stack is used again.
const uint8_t *value_stack_take_arguments(struct value_stack *stack, const struct sites *sites,
					  uint32_t process, uint32_t site);

// Before an exit at the stack address: hands the lane the results of the calls that end there.
// Only with hooks may records of an interrupted call lie under them; the translator's are all of
// this exit.
void value_stack_take_results(struct value_stack *stack, struct lane *lane, uint32_t process,
			      uint64_t stack_address, bool is_translated);
