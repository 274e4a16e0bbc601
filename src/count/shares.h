// Divides the cost of shared skipped code (channel/shared_code.h) among the sites that called it.
#pragma once

#include "base/array.h"
#include "base/names.h"
#include "channel/session.h"

// Amounts are in the order of the profile's events.
#define MOST_AMOUNTS (1 + EVENT_COUNT)

struct share {
	uint64_t site;
	uint32_t context, object;
	int64_t amounts[MOST_AMOUNTS];
};

// A zeroed one is empty.
struct shares {
	uint64_t unpaid[MOST_AMOUNTS]; // The caller adds the cost of the shared code to this.
	struct names sites;	       // Numbered as `all` is.
	ARRAY_OF(struct share) all;
};

// Takes note of an arc's inclusive cost, if the arc leads into or out of shared code.
void shares_add_arc(struct shares *shares, const struct session *session, const struct arc *arc,
		    const uint64_t amounts[MOST_AMOUNTS]);

// Moves the share out of `unpaid`, and gives its amounts. Something stays unpaid only if a
// coroutine ran shared code after the call that led there had ended.
void shares_pay(struct shares *shares, const struct share *share, uint64_t amounts[MOST_AMOUNTS]);

void shares_free(struct shares *shares);
