// The page's tree lays the call trees of both files over each other, and may turn them upside down.
// So each of its nodes is a *branch*: a set of places in those trees.
#include "server/values.h"

#define MOST_CHILDREN 1000
#define MOST_LEVELS 500
#define MOST_NODES 50000
#define MOST_FOUND 20

struct tree_place {
	uint32_t id;
	enum side side;
	uint32_t node;
	uint32_t origin; // Whose cost it carries: going up, that of the node where the way began.
};
typedef ARRAY_OF(struct tree_place) place_list;

struct branch {
	struct entry entry;
	const struct tree_place *places;
	size_t place_count;
};
typedef ARRAY_OF(struct branch) branch_list;

struct tree_answer {
	const struct question *question;
	const struct selection *selection;
	json_t *nodes;
	uint64_t least_weight;
	bool *leads_to_found[SIDES]; // For each node, under a search; or NULL.
};

static void add_place(const struct tree_answer *answer, enum side side, uint32_t node,
		      uint32_t origin, place_list *places)
{
	const struct selected_side *selected = &answer->selection->sides[side];
	ARRAY_ADD(*places, { selected->id_of_row[selected->tree->nodes.items[node].row], side, node,
			     origin });
}

static void add_next_places(const struct tree_answer *answer, struct tree_place from,
			    place_list *places)
{
	const struct selected_side *selected = &answer->selection->sides[from.side];
	const struct tree *tree = selected->tree;
	const struct tree_node *node = &tree->nodes.items[from.node];
	if (!answer->question->is_upward) {
		for (uint32_t i = node->first_child; i < node->first_child + node->child_count; i++)
			add_place(answer, from.side, tree->children[i], tree->children[i], places);
	} else if (from.node == TREE_ROOT) {
		for (uint32_t origin = TREE_ROOT + 1; origin < tree->nodes.count; origin++)
			if (tree_self(tree, origin)[selected->event] ||
			    tree->nodes.items[origin].calls)
				add_place(answer, from.side, origin, origin, places);
	} else if (node->parent != TREE_ROOT) {
		add_place(answer, from.side, node->parent, from.origin, places);
	}
}

static struct branch make_branch(const struct tree_answer *answer, const struct tree_place *places,
				 size_t count)
{
	struct branch branch = { { places->id }, places, count };
	for (const struct tree_place *place = places; place < places + count; place++) {
		const struct selected_side *selected = &answer->selection->sides[place->side];
		struct amounts *sum = &branch.entry.amounts[place->side];
		uint64_t self = tree_self(selected->tree, place->origin)[selected->event];
		bool has_callees = !answer->question->is_upward || place->origin == TREE_ROOT;
		sum->self += self;
		sum->inclusive +=
			has_callees ? tree_inclusive(selected->tree, place->origin)[selected->event]
				    : self;
		sum->calls =
			saturated_sum(sum->calls, selected->tree->nodes.items[place->origin].calls);
	}
	return branch;
}

static uint64_t weight_of(const struct branch *branch)
{
	return saturated_sum(branch->entry.amounts[OLD].inclusive,
			     branch->entry.amounts[NEW].inclusive);
}

static int compare_places(const void *a, const void *b)
{
	return ORDER(((const struct tree_place *)a)->id, ((const struct tree_place *)b)->id);
}

static int heaviest_first(const void *first, const void *second)
{
	const struct branch *a = first, *b = second;
	return ORDER(weight_of(b), weight_of(a)) ?: ORDER(a->entry.id, b->entry.id);
}

// The children refer to `places`.
static branch_list find_children(const struct tree_answer *answer, const struct branch *parent,
				 place_list *places)
{
	for (size_t i = 0; i < parent->place_count; i++)
		add_next_places(answer, parent->places[i], places);
	ARRAY_SORT(*places, compare_places);
	branch_list children = { 0 };
	for (size_t first = 0, end; first < places->count; first = end) {
		for (end = first;
		     end < places->count && places->items[end].id == places->items[first].id;)
			end++;
		ARRAY_ADD(children, make_branch(answer, places->items + first, end - first));
	}
	if (answer->question->is_upward && parent->entry.id == NO_ID) {
		// A function with no cost of its own is only a caller.
		ARRAY_KEEP(child, children, weight_of(child));
		// An estimated tree has no nodes for recursive calls.
		ARRAY_FOR_EACH(child, children)
			FOR_EACH_SIDE(side, answer->question->viewer)
				child->entry.amounts[side].calls =
					selection_entry(answer->selection, child->entry.id)
						->amounts[side]
						.calls;
	}
	ARRAY_SORT(children, heaviest_first);
	return children;
}

static bool leads_to_found(const struct tree_answer *answer, const struct branch *branch)
{
	for (const struct tree_place *place = branch->places;
	     place < branch->places + branch->place_count; place++)
		if (answer->leads_to_found[place->side] &&
		    answer->leads_to_found[place->side][place->node])
			return true;
	return false;
}

// Above the end of the path, only the way there is wanted.
static bool is_wanted(const struct tree_answer *answer, const struct branch *child, size_t rank,
		      size_t depth)
{
	const struct question *question = answer->question;
	if (depth <= question->path.count)
		return child->entry.id == question->path.items[depth - 1];
	size_t level = depth - question->path.count;
	if (level == 1 && rank < MOST_CHILDREN)
		return true;
	if (level <= MOST_LEVELS && leads_to_found(answer, child))
		return true;
	return question->least_share && weight_of(child) >= answer->least_weight &&
	       level <= MOST_LEVELS && json_array_size(answer->nodes) < MOST_NODES;
}

static void add_branch(struct tree_answer *answer, const struct branch *branch, json_int_t parent,
		       size_t depth)
{
	const struct question *question = answer->question;
	place_list places = { 0 };
	branch_list children = find_children(answer, branch, &places);
	json_int_t index = wide(json_array_size(answer->nodes));
	json_t *node = entry_value(question, &branch->entry);
	json_object_update_new(
		node, json_pack("{sI sI}", "parent", parent, "childCount", wide(children.count)));
	json_array_append_new(answer->nodes, node);
	if (depth == question->path.count && question->least_share)
		answer->least_weight = MAX(weight_of(branch) / question->least_share, 1);
	for (size_t i = 0; i < children.count; i++)
		if (is_wanted(answer, &children.items[i], i, depth + 1))
			add_branch(answer, &children.items[i], index, depth + 1);
	free(children.items);
	free(places.items);
}

struct found_node {
	uint64_t cost;
	uint32_t node;
};

static int costliest_first(const void *first, const void *second)
{
	const struct found_node *a = first, *b = second;
	return ORDER(b->cost, a->cost) ?: ORDER(a->node, b->node);
}

// Flags the costliest nodes that the search finds, however cheap they are, and their ancestors.
static bool *find_ways(const struct question *question, const struct selected_side *side)
{
	const struct tree *tree = side->tree;
	CLEANUP(free_memory) bool *is_found = allocate(side->graph->rows.count, sizeof(bool));
	for (size_t row = 0; row < side->graph->rows.count; row++)
		is_found[row] = search_finds(question, side->id_of_row[row]);
	ARRAY_OF(struct found_node) found = { 0 };
	for (uint32_t node = TREE_ROOT + 1; node < tree->nodes.count; node++)
		if (is_found[tree->nodes.items[node].row])
			ARRAY_ADD(found, { tree_inclusive(tree, node)[side->event], node });
	ARRAY_SORT(found, costliest_first);
	bool *is_on_way = allocate(tree->nodes.count, sizeof(bool));
	for (size_t i = 0; i < MIN(found.count, MOST_FOUND); i++)
		for (uint32_t node = found.items[i].node; node != TREE_ROOT;
		     node = tree->nodes.items[node].parent)
			is_on_way[node] = true;
	free(found.items);
	return is_on_way;
}

struct error *answer_tree(const struct question *question, json_t *out)
{
	struct selection *selection;
	struct error *error = selection_find(question->viewer, &question->filters, &selection);
	if (error)
		return error;
	struct tree_place roots[SIDES];
	size_t count = 0;
	struct tree_answer answer = { question, selection, json_array() };
	FOR_EACH_SIDE(side, question->viewer) {
		selection_tree(selection, side);
		if (*question->search && !question->is_upward)
			answer.leads_to_found[side] = find_ways(question, &selection->sides[side]);
		roots[count++] = (struct tree_place){ NO_ID, side, TREE_ROOT, TREE_ROOT };
	}
	struct branch root = make_branch(&answer, roots, count);
	add_branch(&answer, &root, -1, 0);
	json_object_set_new(out, "nodes", answer.nodes);
	free(answer.leads_to_found[OLD]);
	free(answer.leads_to_found[NEW]);
	return NULL;
}
