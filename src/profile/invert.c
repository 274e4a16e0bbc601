#include "profile/invert.h"

// Every path is turned round, so a deep tree has quadratically many frames.
#define MOST_FRAMES 20000000

// Goes from a node of the tree up to its root, and down in the inverted tree.
struct climber {
	uint32_t origin, at, inverted;
};

typedef ARRAY_OF(struct climber) climber_list;

static void climb(const struct tree *tree, struct climber *climber, struct tree *inverted)
{
	const struct tree_node *at = &tree->nodes.items[climber->at];
	climber->inverted = tree_child(inverted, climber->inverted, at->row);
	climber->at = at->parent;
	uint64_t *calls = &inverted->nodes.items[climber->inverted].calls;
	*calls = saturated_sum(*calls, tree->nodes.items[climber->origin].calls);
	amounts_add(tree_self(inverted, climber->inverted), tree_self(tree, climber->origin),
		    tree->graph->profile->events.count);
}

// An estimated tree has no nodes for recursive calls, but the graph counts them.
static void count_all_calls(struct tree *inverted)
{
	ARRAY_FOR_EACH(node, inverted->nodes)
		if (node->parent == TREE_ROOT && node->row != NO_ROW)
			node->calls = inverted->graph->rows.items[node->row].calls;
}

struct error *tree_invert(const struct tree *tree, size_t event, uint64_t least_cost,
			  size_t most_levels, struct tree **out)
{
	CLEANUP(tree_free) struct tree *inverted = tree_begin(tree->graph);
	climber_list climbers = { 0 };
	for (uint32_t node = TREE_ROOT + 1; node < tree->nodes.count; node++)
		ARRAY_ADD(climbers, { node, node, TREE_ROOT });
	size_t frames = 0;
	for (size_t level = 0; level < most_levels && climbers.count && frames <= MOST_FRAMES;
	     level++) {
		ARRAY_FOR_EACH(climber, climbers)
			climb(tree, climber, inverted);
		frames += level ? climbers.count : 0;
		ARRAY_KEEP(climber, climbers,
			   climber->at != TREE_ROOT &&
				   tree_self(inverted, climber->inverted)[event] >= least_cost);
	}
	free(climbers.items);
	if (frames > MOST_FRAMES)
		return error_new("the inverted tree has more than the limit of %d million frames; "
				 "use --depth or --threshold",
				 MOST_FRAMES / 1000000);
	count_all_calls(inverted);
	inverted->inclusive =
		copy_bytes(inverted->self.items, inverted->self.count * sizeof(uint64_t));
	tree_finish(inverted, event);
	*out = take(inverted);
	return NULL;
}
