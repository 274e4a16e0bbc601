#include "report/causes.h"

// A line has at least this fraction of the extra time.
#define LEAST_SHARE 20
#define MOST_DEPTH 24

struct finder {
	const struct catalog *catalog;
	const struct explanation *explanation;
	uint64_t least_extra;
	struct causes causes;
};

struct candidate {
	struct cause_line line;
	uint32_t node; // If it is a function.
};

static uint64_t excess(uint64_t time, uint64_t usual_time)
{
	return time - MIN(time, usual_time);
}

static int most_extra_first(const void *left, const void *right)
{
	const struct cause_line *a = left, *b = right;
	return ORDER(excess(b->time, b->usual_time), excess(a->time, a->usual_time));
}

typedef ARRAY_OF(struct candidate) candidate_list;

static void offer(const struct finder *finder, candidate_list *list, struct candidate candidate)
{
	if (excess(candidate.line.time, candidate.line.usual_time) >= finder->least_extra)
		ARRAY_ADD(*list, candidate);
}

static void offer_part(const struct finder *finder, candidate_list *list, const char *name,
		       uint64_t time, uint64_t usual_time)
{
	offer(finder, list, (struct candidate){ { name, .time = time, .usual_time = usual_time } });
}

static void list_under(struct finder *finder, uint32_t parent, uint32_t depth)
{
	const struct explanation *explanation = finder->explanation;
	const struct explained_node *nodes = explanation->nodes.items, *own = &nodes[parent];
	candidate_list list = { 0 };
	for (uint32_t i = parent + 1; i < explanation->nodes.count; i++)
		if (nodes[i].parent == parent)
			offer(finder, &list,
			      (struct candidate){
				      { finder->catalog->functions.items[nodes[i].function].name, 0,
					true, nodes[i].slow.inclusive, nodes[i].usual.inclusive,
					nodes[i].slow.calls, nodes[i].usual.calls },
				      i });
	offer_part(finder, &list, "(blocked)", own->slow.blocked, own->usual.blocked);
	offer_part(finder, &list, "(preempted)", own->slow.preempted, own->usual.preempted);
	if (parent == 0) {
		offer_part(finder, &list, "(on other stacks)", explanation->paused[PAUSE_SUSPENDED],
			   0);
		offer_part(finder, &list, "(not saved)", explanation->paused[PAUSE_UNSAVED], 0);
	}
	// Under a line that has no other, this one would only repeat it.
	if (parent == 0 || list.count)
		offer_part(finder, &list, "(own code)", own->slow.working, own->usual.working);

	ARRAY_SORT(list, most_extra_first);
	ARRAY_FOR_EACH(candidate, list) {
		candidate->line.depth = depth;
		ARRAY_ADD(finder->causes.lines, candidate->line);
		if (candidate->line.is_function && depth < MOST_DEPTH)
			list_under(finder, candidate->node, depth + 1);
	}
	free(list.items);
}

static void find_main_cause(struct finder *finder)
{
	static const char *const states[] = { "working", "blocked", "preempted" };
	CLEANUP(free_memory)
	int64_t(*extras)[COUNT_OF(states)] =
		allocate(finder->catalog->functions.count, sizeof(*extras));
	ARRAY_FOR_EACH(node, finder->explanation->nodes) {
		extras[node->function][0] += (int64_t)(node->slow.working - node->usual.working);
		extras[node->function][1] += (int64_t)(node->slow.blocked - node->usual.blocked);
		extras[node->function][2] +=
			(int64_t)(node->slow.preempted - node->usual.preempted);
	}
	struct causes *causes = &finder->causes;
	ARRAY_FOR_EACH(node, finder->explanation->nodes) {
		for (size_t state = 0; state < COUNT_OF(states); state++) {
			if (extras[node->function][state] <= (int64_t)causes->extra)
				continue;
			causes->function = node->function;
			causes->state = states[state];
			causes->extra = extras[node->function][state];
		}
	}
}

struct causes causes_find(const struct catalog *catalog, const struct explanation *explanation)
{
	const struct explained_node *call = explanation->nodes.items;
	uint64_t unseen = explanation->paused[PAUSE_SUSPENDED] + explanation->paused[PAUSE_UNSAVED];
	uint64_t extra = excess(call->slow.inclusive + unseen, call->usual.inclusive);
	struct finder finder = { catalog, explanation, extra / LEAST_SHARE + 1 };
	list_under(&finder, 0, 0);
	find_main_cause(&finder);
	if (finder.causes.extra < finder.least_extra)
		finder.causes.function = 0;
	return finder.causes;
}
