// `report --slowest`: the longest calls, each with what ran inside it beyond a median call.
#pragma once

#include "report/style.h"
#include "timeline/timeline.h"

struct slowest_request {
	const char *pattern;
	struct window window;
	const text_list *threads; // Ids, or patterns for names; with none, all.
	size_t top;
};

struct error *report_slowest(const struct style *style, const struct timeline *timeline,
			     const struct slowest_request *request);
