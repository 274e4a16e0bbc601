#include "count/jumps.h"

// One instruction in one context, of which many fragments may have a copy.
struct instruction_key {
	uint64_t address, context;
};

static struct instruction_key key_at(const struct session *session, const struct fragment *fragment,
				     uint32_t position)
{
	return (struct instruction_key){
		fragment->address + session->positions[fragment->first_position + position].offset,
		fragment->context
	};
}

// Returns how often each instruction ran, by its number in `instructions`.
static int64_t *count_instructions(const struct session *session, const struct tally *tally,
				   struct names *instructions)
{
	int64_t *runs = allocate(session->count.positions, sizeof(*runs));
	for (uint32_t i = 1; i < session->count.fragments; i++) {
		const struct fragment *fragment = &session->fragments[i];
		const struct position_count *counts = tally_positions(session, tally, i);
		for (uint32_t position = 0; position < fragment->length; position++) {
			struct instruction_key key = key_at(session, fragment, position);
			if (counts[position].runs)
				runs[names_add_bytes(instructions, &key, sizeof(key))] +=
					counts[position].runs;
		}
	}
	return runs;
}

// `runs` is how often the jump's instruction ran, taken or not.
static void add_jump(struct attributor *attributor, const struct fragment *fragment,
		     uint64_t address, const struct edge *edge, int64_t taken, int64_t runs)
{
	uint64_t further = edge[-1].kind == EDGE_FAR ? (uint64_t)edge[-1].target << 32 : 0;
	struct place from =
		attribute_place(attributor, fragment->context, fragment->object, address);
	struct place to = attribute_place(attributor, fragment->context, fragment->object,
					  address + (int32_t)edge->target + further);
	struct profile *profile = attributor_profile(attributor);
	ARRAY_ADD(profile->jumps,
		  { from, to.location, edge->kind == EDGE_BRANCH, taken, MAX(runs, 0) });
}

void jumps_add_to_profile(struct attributor *attributor, const struct session *session,
			  const struct tally *tally)
{
	struct names instructions = { 0 };
	CLEANUP(free_memory) int64_t *runs = NULL;
	for (uint32_t i = 1; i < session->count.edges; i++) {
		const struct edge *edge = &session->edges[i];
		if (edge->kind < EDGE_JUMP || edge->kind >= EDGE_EVENT)
			continue;
		int64_t taken = tally->counters[edge->counter].count;
		const struct fragment *fragment = &session->fragments[edge->source];
		if (taken <= 0 ||
		    scope_is_hidden(&session->scopes[context_scope(fragment->context)]))
			continue;
		runs = runs ?: count_instructions(session, tally, &instructions);
		struct instruction_key key = key_at(session, fragment, edge->position);
		uint32_t instruction = names_add_bytes(&instructions, &key, sizeof(key));
		add_jump(attributor, fragment, key.address, edge, taken, runs[instruction]);
		// The first of a branch's copies brings the runs of them all.
		runs[instruction] = 0;
	}
	names_free(&instructions);
}
