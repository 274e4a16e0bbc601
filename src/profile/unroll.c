#include "profile/unroll.h"

#include <string.h>

#define NONE UINT32_MAX

typedef ARRAY_OF(uint32_t) node_list;

// A link between two copies, and the link of the cycle that it stands for.
struct copied_link {
	uint32_t link, original;
};

struct unroller {
	const struct flow *flow;
	size_t event;
	uint64_t finest;
	struct unrolled *out;
	ARRAY_OF(struct copied_link) copied_links;

	// Tables with a row for each original node.
	uint64_t *entering; // What enters its cycle there.
	uint64_t *left;	    // Its own cost and what leaves the cycle, less what copies have taken.
	uint32_t *entry_copy; // The node that links into the cycle now lead to; or NONE.

	// The same, about the copy that is being made. It has only the members near its entry.
	uint64_t *carried; // What the copy of the member passes on.
	uint32_t *copy;	   // Or NONE, if it passes on nothing.
	uint32_t *reached_from,
		*ordered_from; // The entry, if the member is in `near`, and in `order`.
	uint32_t *finish;      // Its index in `order`.
	node_list near, order;
};

static bool is_inner(const struct flow *flow, uint32_t link)
{
	const struct flow_link *found = &flow->links.items[link];
	return flow->cycle[found->from] == flow->cycle[found->to];
}

static uint64_t *row_of(const struct unroller *self, uint64_t *table, uint32_t node)
{
	return flow_row(self->flow, table, node);
}

static uint32_t copy_of(struct unroller *self, uint32_t member)
{
	if (self->copy[member] == NONE) {
		self->copy[member] = self->out->originals.count;
		ARRAY_ADD(self->out->originals, member);
	}
	return self->copy[member];
}

// Returns the total of the event that the cycle spends.
static uint64_t measure_members(struct unroller *self, const node_list *members)
{
	const struct flow *flow = self->flow;
	uint64_t total = 0;
	ARRAY_FOR_EACH(member, *members) {
		uint64_t *left = row_of(self, self->left, *member);
		amounts_add(left, row_of(self, flow->self, *member), flow->event_count);
		FLOW_FOR_EACH(link, flow->out, *member)
			if (!is_inner(flow, *link))
				amounts_add(left, flow_link_amounts(flow, *link),
					    flow->event_count);
		total = saturated_sum(total, left[self->event]);
	}
	return total;
}

static int lightest_first(const void *left, const void *right, void *context)
{
	const struct unroller *self = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
	return ORDER(row_of(self, self->entering, a)[self->event],
		     row_of(self, self->entering, b)[self->event])
		       ?: ORDER(a, b);
}

static node_list find_entries(struct unroller *self, const node_list *members, uint64_t total)
{
	const struct flow *flow = self->flow;
	node_list entries = { 0 };
	ARRAY_FOR_EACH(member, *members) {
		uint64_t *entering = row_of(self, self->entering, *member);
		const uint64_t *started = row_of(self, flow->started, *member);
		bool is_entry = started[self->event] > total / ROUNDING_SHARE;
		if (is_entry)
			amounts_add(entering, started, flow->event_count);
		FLOW_FOR_EACH(link, flow->in, *member) {
			if (is_inner(flow, *link))
				continue;
			amounts_add(entering, flow_link_amounts(flow, *link), flow->event_count);
			is_entry = true;
		}
		if (is_entry)
			ARRAY_ADD(entries, *member);
	}
	if (!entries.count)
		ARRAY_ADD(entries, members->items[0]);
	qsort_r(entries.items, entries.count, sizeof(*entries.items), lightest_first, self);
	return entries;
}

// Lists the members by their distance from the entry, until they have enough left to pay for it.
static void find_near(struct unroller *self, uint32_t entry, bool wants_all)
{
	const struct flow *flow = self->flow;
	uint64_t needed[MOST_EVENTS];
	memcpy(needed, row_of(self, self->entering, entry), flow->event_count * sizeof(*needed));
	self->near.count = 0;
	ARRAY_ADD(self->near, entry);
	self->reached_from[entry] = entry;
	for (size_t i = 0; i < self->near.count; i++) {
		uint32_t member = self->near.items[i];
		for (size_t event = 0; event < flow->event_count; event++)
			needed[event] -=
				MIN(needed[event], row_of(self, self->left, member)[event]);
		if (!wants_all && amounts_are_zero(needed, flow->event_count))
			return;
		FLOW_FOR_EACH(link, flow->out, member) {
			uint32_t next = flow->links.items[*link].to;
			if (is_inner(flow, *link) && self->reached_from[next] != entry) {
				self->reached_from[next] = entry;
				ARRAY_ADD(self->near, next);
			}
		}
	}
}

// Orders the near members depth first, each after all that it was the first to reach.
static void order_near(struct unroller *self, uint32_t entry)
{
	const struct flow *flow = self->flow;
	struct step {
		uint32_t member, next_link;
	};
	ARRAY_OF(struct step) path = { 0 };
	ARRAY_ADD(path, { entry, flow->out.start[entry] });
	self->ordered_from[entry] = entry;
	self->order.count = 0;
	while (path.count) {
		struct step *step = &path.items[path.count - 1];
		if (step->next_link == flow->out.start[step->member + 1]) {
			self->finish[step->member] = self->order.count;
			ARRAY_ADD(self->order, step->member);
			path.count--;
			continue;
		}
		uint32_t next = flow->links.items[flow->out.links[step->next_link++]].to;
		if (self->reached_from[next] == entry && self->ordered_from[next] != entry) {
			self->ordered_from[next] = entry;
			ARRAY_ADD(path, { next, flow->out.start[next] });
		}
	}
	free(path.items);
}

static void take_from(struct unroller *self, uint32_t member, size_t event, uint64_t amount,
		      uint64_t *needed)
{
	uint64_t *left = &row_of(self, self->left, member)[event];
	amount = MIN(amount, MIN(*left, *needed));
	*left -= amount;
	*needed -= amount;
	row_of(self, self->carried, member)[event] += amount;
}

// The entry gets the same share of each member, where that is worth showing, and the rest from the
// nearest. `whole` is what enters here and at the entries that have yet to take theirs.
static void take_shares(struct unroller *self, uint32_t entry, const uint64_t *whole, bool is_last)
{
	const uint64_t *entering = row_of(self, self->entering, entry);
	uint64_t needed[MOST_EVENTS];
	for (size_t event = 0; event < self->flow->event_count; event++)
		needed[event] = is_last ? UINT64_MAX : entering[event];
	ARRAY_FOR_EACH(member, self->near) {
		const uint64_t *left = row_of(self, self->left, *member);
		if (take_share(&(uint64_t){ left[self->event] }, entering[self->event],
			       whole[self->event]) < self->finest)
			continue;
		for (size_t event = 0; event < self->flow->event_count; event++)
			take_from(self, *member, event,
				  take_share(&(uint64_t){ left[event] }, entering[event],
					     whole[event]),
				  &needed[event]);
	}
	ARRAY_FOR_EACH(member, self->near) {
		for (size_t event = 0; event < self->flow->event_count; event++)
			take_from(self, *member, event, UINT64_MAX, &needed[event]);
		uint64_t *carried = row_of(self, self->carried, *member);
		if (is_last || !amounts_are_zero(carried, self->flow->event_count))
			flow_add_link(&self->out->flow, copy_of(self, *member), *member, 0,
				      carried);
	}
}

static bool leads_forward(const struct unroller *self, uint32_t entry, uint32_t index)
{
	const struct flow_link *link = &self->flow->links.items[index];
	return self->ordered_from[link->from] == entry &&
	       self->finish[link->from] > self->finish[link->to];
}

static void copy_link(struct unroller *self, uint32_t index, const uint64_t *amounts)
{
	const struct flow_link *link = &self->flow->links.items[index];
	uint32_t from = copy_of(self, link->from);
	ARRAY_ADD(
		self->copied_links,
		{ flow_add_link(&self->out->flow, from, self->copy[link->to], 0, amounts), index });
	amounts_add(row_of(self, self->carried, link->from), amounts, self->flow->event_count);
}

// Divides what a copy passes on among its callers, in proportion to what they paid for the member.
static void charge_callers(struct unroller *self, uint32_t entry, uint32_t member)
{
	const struct flow *flow = self->flow;
	uint32_t heaviest = NONE;
	unsigned __int128 whole = 0;
	FLOW_FOR_EACH(link, flow->in, member) {
		if (!leads_forward(self, entry, *link))
			continue;
		uint64_t weight = flow_link_amounts(flow, *link)[self->event];
		whole += weight;
		if (heaviest == NONE || weight > flow_link_amounts(flow, heaviest)[self->event])
			heaviest = *link;
	}
	uint64_t *carried = row_of(self, self->carried, member), shares[MOST_EVENTS];
	FLOW_FOR_EACH(link, flow->in, member) {
		uint64_t weight = flow_link_amounts(flow, *link)[self->event];
		if (*link == heaviest || !leads_forward(self, entry, *link) || !weight)
			continue;
		if (take_share(&(uint64_t){ carried[self->event] }, weight, whole) >=
		    self->finest) {
			for (size_t event = 0; event < flow->event_count; event++)
				shares[event] = take_share(&carried[event], weight, whole);
			copy_link(self, *link, shares);
			whole -= weight;
		}
	}
	copy_link(self, heaviest, carried);
}

static void copy_cycle(struct unroller *self, uint32_t entry, const uint64_t *whole, bool is_last)
{
	find_near(self, entry,
		  is_last || row_of(self, self->entering, entry)[self->event] >= self->finest);
	order_near(self, entry);
	take_shares(self, entry, whole, is_last);
	self->entry_copy[entry] = copy_of(self, entry);
	ARRAY_FOR_EACH(member, self->order) {
		if (*member != entry && self->copy[*member] != NONE)
			charge_callers(self, entry, *member);
		self->copy[*member] = NONE;
		memset(row_of(self, self->carried, *member), 0,
		       self->flow->event_count * sizeof(uint64_t));
	}
}

static void unroll_cycle(struct unroller *self, const node_list *members)
{
	size_t event_count = self->flow->event_count;
	node_list entries = find_entries(self, members, measure_members(self, members));
	uint64_t whole[MOST_EVENTS] = { 0 };
	ARRAY_FOR_EACH(entry, entries)
		amounts_add(whole, row_of(self, self->entering, *entry), event_count);
	for (size_t i = 0; i < entries.count; i++) {
		copy_cycle(self, entries.items[i], whole, i + 1 == entries.count);
		for (size_t event = 0; event < event_count; event++)
			whole[event] -= MIN(whole[event],
					    row_of(self, self->entering, entries.items[i])[event]);
	}
	free(entries.items);
}

static void unroll_cycles(struct unroller *self)
{
	const struct flow *flow = self->flow;
	CLEANUP(free_memory) node_list *members = allocate(flow->node_count, sizeof(*members));
	for (uint32_t rank = 0; rank < flow->node_count; rank++)
		if (flow_is_in_cycle(flow, flow->order[rank]))
			ARRAY_ADD(members[flow->cycle[flow->order[rank]]], flow->order[rank]);
	for (uint32_t cycle = 0; cycle < flow->node_count; cycle++) {
		if (members[cycle].count)
			unroll_cycle(self, &members[cycle]);
		free(members[cycle].items);
	}
}

// The calls of a link in a cycle are divided among its copies as its cost was.
static void count_copied_calls(struct unroller *self)
{
	struct flow *out = &self->out->flow;
	size_t count = self->flow->links.count;
	CLEANUP(free_memory) unsigned __int128 *whole = allocate(count, sizeof(*whole));
	CLEANUP(free_memory) uint64_t *calls = allocate(count, sizeof(*calls));
	ARRAY_FOR_EACH(copied, self->copied_links) {
		whole[copied->original] += flow_link_amounts(out, copied->link)[self->event];
		calls[copied->original] = self->flow->links.items[copied->original].count;
	}
	ARRAY_FOR_EACH(copied, self->copied_links) {
		uint64_t weight = flow_link_amounts(out, copied->link)[self->event];
		out->links.items[copied->link].count =
			take_share(&calls[copied->original], weight, whole[copied->original]);
		whole[copied->original] -= weight;
	}
}

static void add_originals(struct unroller *self)
{
	const struct flow *flow = self->flow;
	struct flow *out = &self->out->flow;
	for (uint32_t i = 0; i < flow->links.count; i++) {
		const struct flow_link *link = &flow->links.items[i];
		uint32_t copy = self->entry_copy[link->to];
		if (!is_inner(flow, i))
			flow_add_link(out, link->from, copy == NONE ? link->to : copy, link->count,
				      flow_link_amounts(flow, i));
	}
	flow_grow(out, self->out->originals.count);
	memcpy(out->self, flow->self, flow->node_count * flow->event_count * sizeof(*out->self));
}

static uint32_t *new_unset(size_t count)
{
	return memset(allocate(count, sizeof(uint32_t)), 0xff, count * sizeof(uint32_t));
}

struct unrolled unroll(const struct flow *flow, size_t event, uint64_t finest)
{
	size_t count = flow->node_count, cells = count * flow->event_count;
	struct unrolled out = { flow_new(0, flow->event_count) };
	for (uint32_t node = 0; node < count; node++)
		ARRAY_ADD(out.originals, node);
	struct unroller self = {
		flow,
		event,
		finest,
		&out,
		.entering = allocate(cells, sizeof(uint64_t)),
		.left = allocate(cells, sizeof(uint64_t)),
		.carried = allocate(cells, sizeof(uint64_t)),
		.entry_copy = new_unset(count),
		.copy = new_unset(count),
		.reached_from = new_unset(count),
		.ordered_from = new_unset(count),
		.finish = new_unset(count),
	};
	unroll_cycles(&self);
	count_copied_calls(&self);
	add_originals(&self);
	void *tables[] = {
		self.entering,	 self.left,	    self.carried,	    self.entry_copy,
		self.copy,	 self.reached_from, self.ordered_from,	    self.finish,
		self.near.items, self.order.items,  self.copied_links.items
	};
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		free(tables[i]);
	flow_analyze(&out.flow, event);
	return out;
}

void unrolled_free(struct unrolled *unrolled)
{
	flow_free(&unrolled->flow);
	free(unrolled->originals.items);
}
