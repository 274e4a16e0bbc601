// The output of `everycall diff`, and its gate.
#pragma once

#include "profile/comparison.h"
#include "report/style.h"

// A limit is in millionths of a percent, so that growth by just that much passes exactly.
#define PERCENT 1000000

struct difference_report {
	const struct comparison *comparison;
	const struct style *style;
	size_t top; // SIZE_MAX for all.
	bool has_gate;
	uint64_t limit;
};

void difference_print(const struct difference_report *report);

// Whether there is a gate, and the set is on both sides and grew by more than its limit.
bool difference_fails(const struct difference_report *report, const struct change_set *set);

// Logs why the gate fails, if it does.
bool difference_passes(const struct difference_report *report);

// In difference_data.c.
void difference_print_json(const struct difference_report *report);
void difference_print_csv(const struct difference_report *report);
