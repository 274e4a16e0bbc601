#include "timeline/explain.h"

#include <string.h>

struct ranking_of_calls {
	call_list *list;
	size_t most;
};

static int slowest_first(const void *left, const void *right)
{
	const struct timed_call *a = left, *b = right;
	return ORDER(b->duration, a->duration) ?: ORDER(a->start, b->start);
}

static void keep_slowest(const struct ranking_of_calls *ranking)
{
	ARRAY_SORT(*ranking->list, slowest_first);
	ranking->list->count = MIN(ranking->list->count, ranking->most);
}

static bool rank_call(void *context, const struct timed_call *call)
{
	const struct ranking_of_calls *ranking = context;
	ARRAY_ADD(*ranking->list, *call);
	if (ranking->list->count / 2 > ranking->most)
		keep_slowest(ranking);
	return true;
}

struct error *explain_add_slowest(const struct timeline *timeline, uint32_t track,
				  struct window window, uint32_t function,
				  const struct durations *durations, size_t most, call_list *list)
{
	struct ranking_of_calls ranking = { list, most };
	struct error *error = NULL;
	if (MIN(most, durations->histogram.count) <= durations->slowest_count) {
		for (uint32_t i = 0; i < durations->slowest_count; i++)
			rank_call(&ranking, &durations->slowest[i]);
	} else {
		uint32_t index = durations->histogram.length;
		for (uint64_t seen = 0; index > 0 && seen < most;)
			seen += durations->histogram.buckets[--index];
		struct wanted_buckets buckets = { durations->histogram.first + index,
						  HISTOGRAM_BUCKETS };
		error = timeline_visit_calls(timeline, track, window, function, buckets, rank_call,
					     &ranking);
	}
	keep_slowest(&ranking);
	return error;
}

// A neighbour that only touches the call's ends has a node too, but no time in it.
static uint32_t node_of_call(const struct summary *summary, const struct timed_call *call)
{
	CLEANUP(free_memory)
	uint64_t *inclusive = allocate(summary->nodes.count + 1, sizeof(*inclusive));
	uint32_t found = NO_NODE;
	for (uint32_t i = summary->nodes.count; i-- > 0;) {
		const struct summary_node *node = &summary->nodes.items[i];
		inclusive[i] += node->self;
		if (node->parent != NO_NODE)
			inclusive[node->parent] += inclusive[i];
		if (node->function == call->function && node->depth == call->depth &&
		    (found == NO_NODE || inclusive[i] > inclusive[found]))
			found = i;
	}
	return found;
}

// `paths` numbers the explanation's nodes.
static void add_subtree(struct explanation *explanation, struct summary *paths,
			const struct summary *summary, uint32_t root, bool is_slow)
{
	CLEANUP(free_memory)
	uint32_t *indexes = allocate(summary->nodes.count + 1, sizeof(*indexes));
	memset(indexes, 0xff, summary->nodes.count * sizeof(*indexes));
	for (uint32_t i = root; i < summary->nodes.count; i++) {
		const struct summary_node *node = &summary->nodes.items[i];
		uint32_t parent =
			i == root || node->parent == NO_NODE ? NO_NODE : indexes[node->parent];
		if (i != root && parent == NO_NODE)
			continue;
		indexes[i] = summary_child(paths, parent, node->function);
		while (explanation->nodes.count < paths->nodes.count) {
			const struct summary_node *path =
				&paths->nodes.items[explanation->nodes.count];
			ARRAY_ADD(explanation->nodes, { path->parent, path->function });
		}
		struct explained_node *explained = &explanation->nodes.items[indexes[i]];
		struct call_share *share = is_slow ? &explained->slow : &explained->usual;
		share->calls += i == root ? 1 : node->calls;
		share->inclusive += node->self;
		share->working += node->self - node->blocked - node->preempted;
		share->blocked += node->blocked;
		share->preempted += node->preempted;
	}
}

static struct error *add_call(const struct timeline *timeline, const struct timed_call *call,
			      bool is_slow, struct summary *paths, struct explanation *explanation)
{
	CLEANUP(summary_free) struct summary summary = { 0 };
	struct error *error = timeline_sum(timeline, call->track,
					   (struct window){ call->start, call->end }, &summary);
	uint32_t root = node_of_call(&summary, call);
	if (error || root == NO_NODE)
		return error;
	add_subtree(explanation, paths, &summary, root, is_slow);
	if (!is_slow)
		return NULL;
	memcpy(explanation->paused, summary.paused, sizeof(summary.paused));
	while ((root = summary.nodes.items[root].parent) != NO_NODE)
		ARRAY_ADD(explanation->callers, summary.nodes.items[root].function);
	return NULL;
}

struct error *explain_call(const struct timeline *timeline, const struct timed_call *slow,
			   const struct timed_call *usual, struct explanation *out)
{
	CLEANUP(summary_free) struct summary paths = { 0 };
	*out = (struct explanation){ 0 };
	ARRAY_ADD(out->nodes, { NO_NODE, slow->function });
	summary_child(&paths, NO_NODE, slow->function);
	struct error *error = add_call(timeline, slow, true, &paths, out)
				      ?: usual ? add_call(timeline, usual, false, &paths, out)
					       : NULL;
	for (size_t i = out->nodes.count; i-- > 1;) {
		const struct explained_node *node = &out->nodes.items[i];
		out->nodes.items[node->parent].slow.inclusive += node->slow.inclusive;
		out->nodes.items[node->parent].usual.inclusive += node->usual.inclusive;
	}
	return error;
}

void explanation_free(struct explanation *explanation)
{
	free(explanation->callers.items);
	free(explanation->nodes.items);
}
