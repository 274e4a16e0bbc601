// Works out the calls and the own cost of each call stack, and adds them to a profile.
#pragma once

#include "channel/call_stacks.h"
#include "count/attribute.h"

struct stack_tally {
	const struct session *session;
	struct call_stack_layout layout;
	const struct call_stack *rows;
	uint32_t row_count;
	struct counter *counters; // For each row: its calls, the open ones too, and its own cost.
	int64_t *amounts;	  // The same, as in the layout.

	struct attributor *attributor;
	struct profile *profile;
	uint32_t *indexes; // For each row: its stack in the profile, plus one; or 0.
};

// `first_slot` has the tree, and need not be in the set. Stacks go to the attributor's profile.
struct stack_tally stack_tally_count(const struct slot_set *set, const struct slot *first_slot,
				     const struct session_settings *settings,
				     struct attributor *attributor);
void stack_tally_free(struct stack_tally *tally);

void stack_tally_add_to_profile(struct stack_tally *tally);

// The profile's stack for one of the engine's, which is added if it is new.
uint32_t stack_tally_index(struct stack_tally *tally, uint32_t number);
