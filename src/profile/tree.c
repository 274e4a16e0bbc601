#include "profile/tree.h"

#include "profile/estimate.h"
#include "profile/stacks.h"

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t row)
{
	const uint32_t key[] = { parent, row };
	uint32_t node = ROW_INDEX_FIND(&tree->node_index, tree->nodes, key);
	if (node == tree->nodes.count) {
		ARRAY_ADD(tree->nodes, { parent, row });
		for (size_t event = 0; event < tree->graph->profile->events.count; event++)
			ARRAY_ADD(tree->self, 0);
	}
	return node;
}

static void add_stacks(struct tree *tree)
{
	const struct profile *profile = tree->graph->profile;
	CLEANUP(free_memory) uint32_t *node_of = allocate(profile->stacks.count, sizeof(*node_of));
	for (uint32_t i = 0; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];
		uint32_t parent = stack->parent == NO_STACK ? TREE_ROOT : node_of[stack->parent];
		uint32_t node = node_of[i] =
			tree_child(tree, parent, tree->graph->folding.row_of[stack->function]);
		tree->nodes.items[node].calls += stack->calls;
		amounts_add(tree_self(tree, node), stacks_amounts(profile, i),
			    profile->events.count);
	}
}

static void sum_up(struct tree *tree)
{
	size_t events = tree->graph->profile->events.count;
	tree->inclusive = copy_bytes(tree->self.items, tree->self.count * sizeof(uint64_t));
	for (uint32_t node = tree->nodes.count - 1; node > TREE_ROOT; node--)
		amounts_add(tree_inclusive(tree, tree->nodes.items[node].parent),
			    tree_inclusive(tree, node), events);
}

struct sorter {
	const struct tree *tree;
	size_t event;
};

static int by_parent_and_cost(const void *left, const void *right, void *context)
{
	const struct sorter *sorter = context;
	const struct tree *tree = sorter->tree;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	const struct tree_node *nodes = tree->nodes.items;
	const struct row *rows = tree->graph->rows.items;
	return ORDER(nodes[a].parent, nodes[b].parent)
		       ?: ORDER(tree_inclusive(tree, b)[sorter->event],
				tree_inclusive(tree, a)[sorter->event])
				  ?: row_order(&rows[nodes[a].row], &rows[nodes[b].row]);
}

static void list_children(struct tree *tree, size_t event)
{
	size_t count = tree->nodes.count - 1;
	tree->children = allocate(count, sizeof(*tree->children));
	for (uint32_t i = 0; i < count; i++)
		tree->children[i] = i + 1;
	qsort_r(tree->children, count, sizeof(*tree->children), by_parent_and_cost,
		&(struct sorter){ tree, event });
	for (uint32_t i = 0; i < count; i++) {
		struct tree_node *parent =
			&tree->nodes.items[tree->nodes.items[tree->children[i]].parent];
		if (!parent->child_count++)
			parent->first_child = i;
	}
}

struct tree *tree_begin(const struct graph *graph)
{
	struct tree *tree = allocate(1, sizeof(*tree));
	tree->graph = graph;
	tree->is_estimated = graph->profile->calls.count && !graph->profile->stacks.count;
	tree_child(tree, TREE_ROOT, NO_ROW);
	return tree;
}

void tree_finish(struct tree *tree, size_t event)
{
	row_index_free(&tree->node_index);
	list_children(tree, event);
}

struct tree *tree_new(const struct graph *graph, size_t event)
{
	struct tree *tree = tree_begin(graph);
	if (graph->profile->stacks.count)
		add_stacks(tree);
	else
		estimate_tree(tree, event);
	sum_up(tree);
	tree_finish(tree, event);
	return tree;
}

const char *tree_note(const struct tree *tree)
{
	if (tree->is_estimated)
		return "Stacks are estimated: the profile has the cost of each call, but not of "
		       "each path. count --stacks records them.";
	const struct profile *profile = tree->graph->profile;
	return profile->has_copies && profile->has_estimated_copies
		       ? "A function's own cost is divided among its inlined functions alike "
			 "in all its stacks."
		       : NULL;
}

void tree_free(struct tree **tree)
{
	struct tree *self = take(*tree);
	if (!self)
		return;
	row_index_free(&self->node_index);
	free(self->nodes.items);
	free(self->children);
	free(self->self.items);
	free(self->inclusive);
	free(self);
}

void tree_walk(const struct tree *tree, tree_visitor *visit, void *context)
{
	struct level {
		uint32_t next, end;
	};
	ARRAY_OF(struct level) path = { 0 };
	ARRAY_ADD(path, { 0, tree->nodes.items[TREE_ROOT].child_count });
	while (path.count) {
		struct level *level = &path.items[path.count - 1];
		if (level->next == level->end) {
			path.count--;
			continue;
		}
		uint32_t index = tree->children[level->next++];
		const struct tree_node *node = &tree->nodes.items[index];
		if (visit(context, index, path.count - 1))
			ARRAY_ADD(path,
				  { node->first_child, node->first_child + node->child_count });
	}
	free(path.items);
}
