// Cost flows down from the roots. Each way of reaching a function is a *path*, which brings what
// its caller paid. The function's calls, and last its own cost, are divided among its paths in
// proportion to what those have left. So the tree under a path costs just what the path brought.
#include "profile/estimate.h"

#include "profile/unroll.h"

// A piece of a call that is below this share of the total joins the call's costliest paths.
#define FINEST_SHARE 20000

// After so many paths, each call gets only one more.
#define MOST_PATHS 1000000

struct path {
	uint32_t node;
	uint64_t left[]; // For each event.
};

typedef ARRAY_OF(struct path *) path_list;

// The first nodes of the flow are each program's own functions, with their levels and contexts,
// which make the estimate better.
struct estimator {
	struct tree *tree;
	size_t event;
	uint64_t finest;
	ARRAY_OF(uint32_t) rows; // For each of those nodes.

	const struct unrolled *unrolled;
	const struct flow *flow;
	size_t path_count;
	path_list *paths; // For each node of the flow.
};

static struct path *add_path(struct estimator *self, uint32_t function, uint32_t parent)
{
	uint32_t row = self->rows.items[self->unrolled->originals.items[function]];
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
		amounts_add(add_path(self, function, TREE_ROOT)->left, started, flow->event_count);
}

static int by_node(const void *left, const void *right)
{
	return ORDER((*(struct path *const *)left)->node, (*(struct path *const *)right)->node);
}

static int heaviest_first(const void *left, const void *right, void *event)
{
	const struct path *a = *(struct path *const *)left, *b = *(struct path *const *)right;
	return ORDER(b->left[*(size_t *)event], a->left[*(size_t *)event])
		       ?: ORDER(a->node, b->node);
}

// Paths that end in one node of the tree are one path.
static void merge_and_sort(struct estimator *self, path_list *paths)
{
	ARRAY_SORT(*paths, by_node);
	size_t kept = 1;
	for (size_t i = 1; i < paths->count; i++) {
		struct path *last = paths->items[kept - 1], *path = paths->items[i];
		if (path->node != last->node) {
			paths->items[kept++] = path;
			continue;
		}
		amounts_add(last->left, path->left, self->flow->event_count);
		free(path);
	}
	paths->count = kept;
	qsort_r(paths->items, paths->count, sizeof(*paths->items), heaviest_first, &self->event);
}

static unsigned __int128 sum_left(const path_list *paths, size_t count, size_t event)
{
	unsigned __int128 sum = 0;
	for (size_t i = 0; i < count; i++)
		sum += paths->items[i]->left[event];
	return sum;
}

// Charges the amount to the first `count` paths, and to as many more as it takes to pay for it.
// Returns how many shares there are.
static size_t charge(const path_list *paths, size_t count, size_t most, size_t event,
		     uint64_t amount, uint64_t *shares)
{
	unsigned __int128 whole = sum_left(paths, count, event);
	while (whole < amount && count < most)
		whole += paths->items[count++]->left[event];
	for (size_t i = 0; i < count; i++) {
		uint64_t *left = &paths->items[i]->left[event];
		shares[i] = take_share(&amount, *left, whole);
		whole -= *left;
		*left -= MIN(*left, shares[i]);
	}
	return count;
}

static void divide_own_cost(struct estimator *self, uint32_t function, uint64_t *shares)
{
	const path_list *paths = &self->paths[function];
	for (size_t event = 0; event < self->flow->event_count; event++) {
		charge(paths, paths->count, paths->count, event,
		       flow_row(self->flow, self->flow->self, function)[event], shares);
		for (size_t i = 0; i < paths->count; i++)
			tree_self(self->tree, paths->items[i]->node)[event] += shares[i];
	}
}

// How many of the caller's paths have a piece of the cost that is worth a path of its own.
static size_t count_worthy(const struct estimator *self, const path_list *paths, size_t most,
			   uint64_t cost, unsigned __int128 whole)
{
	size_t count = 1;
	while (count < most && whole &&
	       (unsigned __int128)cost * paths->items[count]->left[self->event] / whole >=
		       self->finest)
		count++;
	return count;
}

// Room for a value for each path of the function that is being divided.
struct scratch {
	uint64_t *shares;
	struct path **onward; // The path that it continues in, through the link at hand; or NULL.
};

static void divide_calls(struct estimator *self, const struct flow_link *link,
			 const struct scratch *scratch, size_t count, uint64_t cost)
{
	uint64_t calls = link->count;
	// The costliest path comes last, and gets what rounding leaves.
	for (size_t i = count; i--;) {
		const struct path *onward = scratch->onward[i];
		if (!onward)
			continue;
		uint64_t share = take_share(&calls, onward->left[self->event], cost);
		cost -= onward->left[self->event];
		if (onward->node != self->paths[link->from].items[i]->node)
			self->tree->nodes.items[onward->node].calls += share;
		scratch->onward[i] = NULL;
	}
}

// `whole` is what the caller's paths have left of the event.
static void divide_link(struct estimator *self, uint32_t index, unsigned __int128 whole,
			const struct scratch *scratch)
{
	const struct flow_link *link = &self->flow->links.items[index];
	const uint64_t *amounts = flow_link_amounts(self->flow, index);
	const path_list *from = &self->paths[link->from];
	size_t most = self->path_count < MOST_PATHS ? from->count : 1;
	size_t worthy = count_worthy(self, from, most, amounts[self->event], whole), reached = 1;
	if (amounts_are_zero(amounts, self->flow->event_count))
		scratch->onward[0] = add_path(self, link->to, from->items[0]->node);
	for (size_t event = 0; event < self->flow->event_count; event++) {
		size_t count = charge(from, worthy, most, event, amounts[event], scratch->shares);
		reached = MAX(reached, count);
		for (size_t i = 0; i < count; i++) {
			if (!scratch->shares[i])
				continue;
			if (!scratch->onward[i])
				scratch->onward[i] = add_path(self, link->to, from->items[i]->node);
			scratch->onward[i]->left[event] = scratch->shares[i];
		}
	}
	divide_calls(self, link, scratch, reached, amounts[self->event]);
}

// All of the function's paths are known by now, since its callers come before it.
static void divide_function(struct estimator *self, uint32_t function)
{
	const struct flow *flow = self->flow;
	path_list *paths = &self->paths[function];
	add_root(self, function);
	merge_and_sort(self, paths);
	CLEANUP(free_memory) uint64_t *shares = allocate(paths->count, sizeof(*shares));
	CLEANUP(free_memory) struct path **onward = allocate(paths->count, sizeof(*onward));
	unsigned __int128 whole = sum_left(paths, paths->count, self->event);
	// The cheapest links go first, so that a cheap path follows only the costliest ones.
	for (uint32_t i = flow->out.start[function + 1]; i-- > flow->out.start[function];) {
		divide_link(self, flow->out.links[i], whole, &(struct scratch){ shares, onward });
		whole -= MIN(whole, flow_link_amounts(flow, flow->out.links[i])[self->event]);
	}
	divide_own_cost(self, function, shares);
	ARRAY_FOR_EACH(path, *paths)
		free(*path);
	free(paths->items);
}

// Programs share their libraries' functions, but no call leads from one program into another.
static uint32_t node_of(struct estimator *self, struct names *numbers, uint32_t part,
			uint32_t function)
{
	const struct graph *graph = self->tree->graph;
	const uint32_t key[] = { part < graph->profile->parts.count
					 ? graph->profile->parts.items[part].program
					 : 0,
				 function };
	uint32_t node = names_add_bytes(numbers, key, sizeof(key));
	if (node == self->rows.count)
		ARRAY_ADD(self->rows, graph->folding.row_of[function]);
	return node;
}

static struct flow flow_of_programs(struct estimator *self)
{
	const struct profile *profile = self->tree->graph->profile;
	CLEANUP(names_free) struct names numbers = { 0 };
	CLEANUP(free_memory)
	uint32_t *node_of_cost = allocate(profile->costs.count, sizeof(uint32_t));
	for (size_t i = 0; i < profile->costs.count; i++)
		node_of_cost[i] = node_of(self, &numbers, profile->costs.items[i].place.part,
					  profile->costs.items[i].place.function);
	struct flow flow = flow_new(0, profile->events.count);
	ARRAY_FOR_EACH(call, profile->calls) {
		uint32_t from = node_of(self, &numbers, call->from.part, call->from.function);
		flow_add_link(&flow, from, node_of(self, &numbers, call->from.part, call->callee),
			      call->count, profile_amounts(profile, call->amounts));
	}
	flow_grow(&flow, self->rows.count);
	for (size_t i = 0; i < profile->costs.count; i++)
		amounts_add(flow_row(&flow, flow.self, node_of_cost[i]),
			    profile_amounts(profile, profile->costs.items[i].amounts),
			    flow.event_count);
	flow_analyze(&flow, self->event);
	return flow;
}

void estimate_tree(struct tree *tree, size_t event)
{
	struct estimator self = { tree, event, tree->graph->totals[event] / FINEST_SHARE + 1 };
	struct flow recorded = flow_of_programs(&self);
	CLEANUP(unrolled_free) struct unrolled unrolled = unroll(&recorded, event, self.finest);
	flow_free(&recorded);
	CLEANUP(free_memory) path_list *paths = allocate(unrolled.flow.node_count, sizeof(*paths));
	self.unrolled = &unrolled;
	self.flow = &unrolled.flow;
	self.paths = paths;
	for (uint32_t rank = 0; rank < self.flow->node_count; rank++)
		divide_function(&self, self.flow->order[rank]);
	free(self.rows.items);
}
