// A function's source or instructions with their costs, for people.
#pragma once

#include "profile/sites.h"
#include "report/report.h"

// One table for each file, the function's own first.
void listing_of_source(const struct report *report, uint32_t row, const site_list *sites,
		       const text_list *directories);

void listing_of_instructions(const struct report *report, uint32_t row, const site_list *sites);
