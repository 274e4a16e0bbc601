// Turns a session's counters into profiles, and writes them.
#pragma once

#include "count/account.h"

struct dump_request {
	const char *trigger;
	const char *ending; // NULL if the program goes on.
	bool numbered, killed;
	bool apart; // In a file of its own even with combined dumps, so that it can be taken back.
};

// Each logs its own errors, and returns whether all went well. A sink gets the counts instead.
bool dump_absorb(struct account *account);
bool dump_thread(struct account *account, uint32_t slot);
// Writes a part for the slot or for ALL_SLOTS, unless the cause is DUMP_NOTHING, and forgets its
// costs.
bool dump_and_zero(struct account *account, enum dump_cause cause, uint32_t slot, uint32_t scope);
bool dump_process(struct account *account, const struct dump_request *request, word_list *files);
bool dump_to_sink(const struct account *account, bool killed, int sign);

// The cost since the last flush. The threads are stopped.
uint64_t dump_recent_cost(const struct account *account);
