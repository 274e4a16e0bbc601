#include "profile/estimate.h"

#include "profile/flow.h"

// A piece of a call that is below this share of the total joins the call's costliest paths.
#define FINEST_SHARE 20000

// After so many paths, each call gets only one more.
#define MOST_PATHS 1000000

// One way to reach a function, and what was paid for the function that way.
struct path {
	uint32_t node;
	uint64_t weights[];
};

typedef ARRAY_OF(struct path *) path_list;

// Nodes of the flow are the profile's own functions: levels and contexts make the estimate better.
struct estimator {
	struct tree *tree;
	const struct flow *flow;
	size_t event;
	uint64_t finest;
	size_t path_count;
	path_list *paths; // For each function.
};

static struct path *add_path(struct estimator *self, uint32_t function, uint32_t parent)
{
	uint32_t row = self->tree->graph->folding.row_of[function];
	struct path *path = allocate(1, sizeof(*path) + self->flow->event_count * sizeof(uint64_t));
	path->node = self->tree->nodes.items[parent].row == row
			     ? parent
			     : tree_child(self->tree, parent, row);
	ARRAY_ADD(self->paths[function], path);
	self->path_count++;
	return path;
}

static void add_root(struct estimator *self, uint32_t function)
{
	const struct flow *flow = self->flow;
	const uint64_t *started = flow_row(flow, flow->started, function);
	uint64_t through = flow_row(flow, flow->through, function)[self->event];
	if (!self->paths[function].count || started[self->event] > through / ROUNDING_SHARE)
		amounts_add(add_path(self, function, TREE_ROOT)->weights, started,
			    flow->event_count);
}

static int heaviest_first(const void *left, const void *right, void *event)
{
	const struct path *a = *(struct path *const *)left, *b = *(struct path *const *)right;
	return ORDER(b->weights[*(size_t *)event], a->weights[*(size_t *)event])
		       ?: ORDER(a->node, b->node);
}

static unsigned __int128 weight_of(struct path *const *paths, size_t count, size_t event)
{
	unsigned __int128 sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += paths[i]->weights[event];
	return sum;
}

static void divide(uint64_t amount, struct path *const *paths, size_t count, size_t event,
		   uint64_t *shares)
{
	unsigned __int128 whole = weight_of(paths, count, event);
	for (size_t i = 0; i < count; whole -= paths[i++]->weights[event])
		shares[i] = take_share(&amount, paths[i]->weights[event], whole);
}

static void divide_own_cost(struct estimator *self, uint32_t function, uint64_t *shares)
{
	const path_list *paths = &self->paths[function];
	for (size_t event = 0; event < self->flow->event_count; event++) {
		divide(flow_row(self->flow, self->flow->self, function)[event], paths->items,
		       paths->count, event, shares);
		for (size_t i = 0; i < paths->count; i++)
			tree_self(self->tree, paths->items[i]->node)[event] += shares[i];
	}
}

// How many of the caller's paths have a piece of the cost that is worth a path of its own.
static size_t count_worthy(const struct estimator *self, const path_list *paths, uint64_t cost,
			   unsigned __int128 whole)
{
	size_t count = 1;
	while (count < paths->count && self->path_count + count < MOST_PATHS && whole &&
	       (unsigned __int128)cost * paths->items[count]->weights[self->event] / whole >=
		       self->finest)
		count++;
	return count;
}

static void divide_link(struct estimator *self, uint32_t index, unsigned __int128 whole,
			uint64_t *shares)
{
	const struct flow_link *link = &self->flow->links.items[index];
	const uint64_t *amounts = flow_link_amounts(self->flow, index);
	const path_list *from = &self->paths[link->from], *to = &self->paths[link->to];
	size_t count = count_worthy(self, from, amounts[self->event], whole), first = to->count;

	divide(link->count, from->items, count, self->event, shares);
	for (size_t i = 0; i < count; i++) {
		uint32_t parent = from->items[i]->node,
			 node = add_path(self, link->to, parent)->node;
		if (node != parent)
			self->tree->nodes.items[node].calls += shares[i];
	}
	for (size_t event = 0; event < self->flow->event_count; event++) {
		divide(amounts[event], from->items, count, event, shares);
		for (size_t i = 0; i < count; i++)
			to->items[first + i]->weights[event] = shares[i];
	}
}

// All of the function's paths are known by now, since links that close a cycle are not followed.
static void divide_function(struct estimator *self, uint32_t function)
{
	const struct flow *flow = self->flow;
	path_list *paths = &self->paths[function];
	add_root(self, function);
	qsort_r(paths->items, paths->count, sizeof(*paths->items), heaviest_first, &self->event);
	CLEANUP(free_memory) uint64_t *shares = allocate(paths->count, sizeof(*shares));
	divide_own_cost(self, function, shares);
	unsigned __int128 whole = weight_of(paths->items, paths->count, self->event);
	FLOW_FOR_EACH(link, flow->out, function)
		if (flow->rank[flow->links.items[*link].to] > flow->rank[function])
			divide_link(self, *link, whole, shares);
	ARRAY_FOR_EACH(path, *paths)
		free(*path);
	free(paths->items);
}

void estimate_tree(struct tree *tree, size_t event)
{
	const struct graph *graph = tree->graph;
	size_t count = graph->profile->functions.count;
	CLEANUP(flow_free) struct flow flow = flow_of_profile(graph->profile, NULL, count);
	flow_analyze(&flow, event);
	CLEANUP(free_memory) path_list *paths = allocate(count, sizeof(*paths));
	struct estimator self = { tree, &flow, event, graph->totals[event] / FINEST_SHARE + 1,
				  .paths = paths };
	for (uint32_t rank = 0; rank < count; rank++)
		if (graph->folding.row_of[flow.order[rank]] != NO_ROW)
			divide_function(&self, flow.order[rank]);
}
