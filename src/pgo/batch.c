// A direct jump is an edge between fragments, or a step back within an unrolled loop. A call or a
// tail call is an arc. An indirect jump that is neither is known only if it has its own counter.
#include "pgo/batch.h"

struct picker {
	const struct session *session;
	const struct tally *tally;
	int64_t sign;
	const bool *is_binary; // For each object.
	struct exact_counts *counts;
	int64_t *left_for; // For each position: how often control left there, for another fragment.
};

static uint64_t link_address(const struct picker *self, uint32_t object, uint64_t address)
{
	return self->is_binary[object] ? address - self->session->objects[object].bias : EXTERNAL;
}

static uint64_t address_at(const struct picker *self, const struct fragment *fragment,
			   uint32_t position)
{
	uint64_t offset = self->session->positions[fragment->first_position + position].offset;
	return link_address(self, fragment->object, fragment->address + offset);
}

static void add_pair(const struct picker *self, struct pair_counts *counts, uint64_t from,
		     uint64_t to, int64_t count)
{
	if (from > EXTERNAL && count)
		pair_counts_add(counts, from, to, self->sign * count);
}

static void add_edge(const struct picker *self, uint32_t index)
{
	const struct session *session = self->session;
	const struct edge *edge = &session->edges[index];
	bool is_flow = edge->kind == EDGE_COUNTED || edge->kind == EDGE_DERIVED;
	if ((!is_flow && edge->kind != EDGE_JUMP) || edge->source >= session->count.fragments)
		return;
	const struct fragment *source = &session->fragments[edge->source];
	if (!self->is_binary[source->object])
		return;
	if (!is_flow) {
		uint64_t site = address_at(self, source, edge->position);
		add_pair(self, &self->counts->jumps, site, site + (int32_t)edge->target,
			 self->tally->counters[edge->counter].count);
	} else if (edge->position && edge->target && edge->target < session->count.fragments) {
		const struct fragment *target = &session->fragments[edge->target];
		self->left_for[source->first_position + edge->position] +=
			self->tally->flows[index];
		if (target->inlined == source->inlined) // Else it is a call or a return.
			add_pair(self, &self->counts->steps,
				 address_at(self, source, edge->position - 1),
				 link_address(self, target->object, target->address),
				 self->tally->flows[index]);
	}
}

static void add_fragment(const struct picker *self, uint32_t index)
{
	const struct fragment *fragment = &self->session->fragments[index];
	const struct position_count *counts = tally_positions(self->session, self->tally, index);
	uint64_t first = address_at(self, fragment, 0);
	for (uint32_t i = 0; i < fragment->length; i++) {
		uint64_t address = address_at(self, fragment, i),
			 next = address_at(self, fragment, i + 1);
		int64_t runs = counts[i].runs;
		bool loops = next <= address;
		if (loops)
			add_pair(self, &self->counts->steps, address, next,
				 runs - self->left_for[fragment->first_position + i + 1]);
		// The fragment's end has no runs, so it ends the last of them.
		if (loops || counts[i + 1].runs != runs) {
			add_pair(self, &self->counts->runs, first, address, runs);
			first = next;
		}
		self->counts->instructions += self->sign * runs;
	}
}

static void add_arc(const struct picker *self, uint32_t index)
{
	const struct arc *arc = &self->session->arcs[index];
	const struct scope *callee = &self->session->scopes[arc->callee];
	if (!arc->caller || !arc->callee)
		return;
	add_pair(self, &self->counts->calls, link_address(self, arc->site_object, arc->site),
		 scope_is_hidden(callee) ? EXTERNAL
					 : link_address(self, callee->object, callee->address),
		 self->tally->arcs[2 * index].count + self->tally->arcs[2 * index + 1].count);
}

void batch_add_counts(const struct count_batch *batch, struct exact_counts *counts)
{
	const struct session *session = batch->session;
	CLEANUP(free_memory)
	int64_t *left_for = allocate(session->count.positions, sizeof(*left_for));
	struct picker self = { session,		 batch->tally, batch->sign,
			       batch->is_wanted, counts,       left_for };
	for (uint32_t i = 1; i < session->count.edges; i++)
		add_edge(&self, i);
	for (uint32_t i = 1; i < session->count.fragments; i++)
		if (self.is_binary[session->fragments[i].object])
			add_fragment(&self, i);
	for (uint32_t i = 1; i < session->count.arcs; i++)
		add_arc(&self, i);
}
