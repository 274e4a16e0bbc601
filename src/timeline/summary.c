#include "timeline/summary.h"

#include "timeline/catalog.h"

// Recursion can give nearly every call a chain of its own. Past this limit, a new chain keeps its
// outermost callers and its function, and has ELIDED_CALLERS between them.
#define MOST_NODES (1u << 20)
#define CALLERS_KEPT 6

// In place of a parent, for the slot of a function's timing.
#define TIMING_KEY (NO_NODE - 1)

void summary_free(struct summary *summary)
{
	ARRAY_FOR_EACH(timing, summary->timings)
		durations_free(&timing->durations);
	free(summary->timings.items);
	free(summary->nodes.items);
	free(summary->slots);
	*summary = (struct summary){ 0 };
}

static void make_room(struct summary *summary)
{
	struct summary_slot *old = summary->slots;
	size_t old_count = summary->slot_count;
	if ((summary->nodes.count + summary->timings.count + 2) * 3 < old_count)
		return;
	summary->slot_count = MAX(old_count * 2, 256);
	summary->slots = allocate(summary->slot_count, sizeof(*old));
	for (size_t i = 0; i < old_count; i++)
		if (old[i].key)
			*summary_slot(summary, old[i].key) = old[i];
	free(old);
}

static uint32_t timing_of(struct summary *summary, uint32_t function)
{
	struct summary_slot *slot = summary_slot(summary, summary_key(TIMING_KEY, function));
	if (!slot->key) {
		*slot = (struct summary_slot){ summary_key(TIMING_KEY, function),
					       summary->timings.count };
		ARRAY_ADD(summary->timings, { function });
		make_room(summary);
	}
	return summary_slot(summary, summary_key(TIMING_KEY, function))->index;
}

void summary_add_late_call(struct summary *summary, struct timed_call call)
{
	make_room(summary);
	uint32_t timing = timing_of(summary, call.function);
	durations_add(&summary->timings.items[timing].durations, call);
}

const struct durations *summary_durations(const struct summary *summary, uint32_t function)
{
	const struct summary_slot *slot =
		summary->slots ? summary_slot(summary, summary_key(TIMING_KEY, function)) : NULL;
	return slot && slot->key ? &summary->timings.items[slot->index].durations : NULL;
}

static uint32_t exact_child(struct summary *summary, uint32_t parent, uint32_t function)
{
	uint32_t timing = timing_of(summary, function);
	struct summary_slot *slot = summary_slot(summary, summary_key(parent, function));
	if (slot->key)
		return slot->index;
	*slot = (struct summary_slot){ summary_key(parent, function), summary->nodes.count,
				       timing };
	ARRAY_ADD(summary->nodes,
		  { parent, function, timing,
		    parent == NO_NODE ? 0 : summary->nodes.items[parent].depth + 1 });
	make_room(summary);
	return summary->nodes.count - 1;
}

static uint32_t elided_child(struct summary *summary, uint32_t parent, uint32_t function)
{
	uint32_t kept = parent;
	for (uint32_t at = parent; at != NO_NODE; at = summary->nodes.items[at].parent) {
		const struct summary_node *node = &summary->nodes.items[at];
		if (node->depth >= CALLERS_KEPT || node->function == ELIDED_CALLERS)
			kept = node->parent;
	}
	uint32_t elision = exact_child(summary, kept, ELIDED_CALLERS);
	return function == ELIDED_CALLERS ? elision : exact_child(summary, elision, function);
}

uint32_t summary_child(struct summary *summary, uint32_t parent, uint32_t function)
{
	make_room(summary);
	const struct summary_slot *slot = summary_slot(summary, summary_key(parent, function));
	if (slot->key)
		return slot->index;
	return summary->nodes.count < MOST_NODES ? exact_child(summary, parent, function)
						 : elided_child(summary, parent, function);
}

void summary_encode(const struct summary *summary, struct bytes *out)
{
	for (size_t kind = 0; kind < PAUSE_KINDS; kind++)
		bytes_add_number(out, summary->paused[kind]);
	bytes_add_number(out, summary->nodes.count);
	ARRAY_FOR_EACH(node, summary->nodes) {
		size_t index = node - summary->nodes.items;
		BYTES_ADD_NUMBERS(out, node->parent == NO_NODE ? 0 : index - node->parent,
				  node->function, node->calls, node->self, node->blocked,
				  node->preempted);
	}
	bytes_add_number(out, summary->timings.count);
	ARRAY_FOR_EACH(timing, summary->timings) {
		bytes_add_number(out, timing->function);
		durations_encode(&timing->durations, out);
	}
}

void summary_decode(struct byte_reader *reader, uint32_t track, uint32_t function_count,
		    struct summary *sum)
{
	make_room(sum);
	for (size_t kind = 0; kind < PAUSE_KINDS; kind++)
		sum->paused[kind] += read_number(reader);
	size_t count = read_count(reader);
	CLEANUP(free_memory) uint32_t *indexes = allocate(count + 1, sizeof(*indexes));
	for (size_t i = 0; i < count && !reader->failed; i++) {
		size_t back = read_below(reader, i + 1);
		indexes[i] = summary_child(sum, back ? indexes[i - back] : NO_NODE,
					   read_below(reader, function_count));
		struct summary_node *node = &sum->nodes.items[indexes[i]];
		node->calls += read_number(reader);
		node->self += read_number(reader);
		node->blocked += read_number(reader);
		node->preempted += read_number(reader);
	}
	for (count = read_count(reader); count > 0 && !reader->failed; count--) {
		struct timed_call like = { track, read_below(reader, function_count) };
		uint32_t timing = timing_of(sum, like.function);
		durations_decode(reader, like, &sum->timings.items[timing].durations);
	}
}
