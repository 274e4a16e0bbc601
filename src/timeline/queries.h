// What the queries share with each other, and with the index's writer.
#pragma once

#include "timeline/outline.h"
#include "timeline/search.h"
#include "timeline/summary.h"

struct timeline {
	struct trace_source source;
	char *name;
};

// These add one node's own summary or outline.
struct error *add_node_summary(struct search *search, const struct index_node *node,
			       struct summary *sum);
struct error *add_node_outline(struct search *search, const struct index_node *node,
			       struct outline *sum);
