#include "probes/call_tree.h"

#include "engine/collector.h"
#include "engine/thread.h"
#include "runtime/memory.h"

// Past the limit, a new stack keeps so many of its outermost calls, and its top.
#define CALLERS_KEPT 6

struct call_stack_layout call_tree_layout;

static const struct slot *first_slot(void)
{
	return threads[0]->counted_slot;
}

static struct call_stack *row_at(uint32_t number)
{
	return (struct call_stack *)slot_part(first_slot(), call_tree_layout.tree) + number;
}

static uint32_t original_of(uint32_t number)
{
	return call_stack_original(row_at(0), number);
}

static uint32_t row_count(void)
{
	return call_stack_count(&call_tree_layout, first_slot());
}

static const struct scope *scope_of(const struct call_stack *row)
{
	return &session->scopes[context_scope(row->context)];
}

static bool is_same_call(const struct call_stack *a, const struct call_stack *b)
{
	return a->context == b->context && a->site == b->site && a->site_object == b->site_object &&
	       a->entry == b->entry;
}

// A row's children form a binary tree, in which the bits of a hash choose the way. Returns the link
// that holds the wanted one, or the empty link where it belongs.
static _Atomic uint32_t *find_link(const struct call_stack *wanted)
{
	uint64_t hash = ((uint64_t)wanted->site << 16 ^ wanted->context) * 0x9e3779b97f4a7c15;
	_Atomic uint32_t *link = &row_at(wanted->parent)->children;
	for (uint32_t number; (number = *link) && !is_same_call(row_at(number), wanted); hash <<= 1)
		link = &row_at(number)->siblings[hash >> 63];
	return link;
}

// Returns CALL_STACK_NONE if the tree lacks the stack, and has `most_rows` already.
static uint32_t find_or_add(const struct call_stack *wanted, uint32_t most_rows)
{
	struct call_stack_header *header = slot_part(first_slot(), call_tree_layout.header);
	for (;;) {
		_Atomic uint32_t *link = find_link(wanted);
		uint32_t number = *link, empty = 0;
		if (number && is_same_call(row_at(number), wanted))
			return number;
		if (row_count() >= most_rows)
			return CALL_STACK_NONE;
		number = FIRST_CALL_STACK + header->added_rows++;
		if (number >= most_rows)
			return CALL_STACK_NONE;
		const struct call_stack *parent = row_at(wanted->parent);
		bool is_kept = parent->depth < CALLERS_KEPT && wanted->context != ELIDED_CONTEXT;
		struct call_stack *row = row_at(number);
		*row = *wanted;
		row->depth = is_kept ? parent->depth + 1 : CALLERS_KEPT;
		if (!row->is_alias)
			row->kept = is_kept ? number : parent->kept;
		if (atomic_compare_exchange_strong(link, &empty, number))
			return number;
	}
}

static uint32_t add_in_reserve(const struct call_stack *wanted)
{
	return find_or_add(wanted, call_tree_layout.capacity) ?: CALL_STACK_OVERFLOW;
}

static uint32_t add_alias(struct call_stack call, uint32_t original)
{
	call.is_alias = true;
	call.original = original;
	return original == CALL_STACK_OVERFLOW ? original : add_in_reserve(&call);
}

static uint32_t fold(const struct call_stack *call)
{
	uint32_t elision = add_in_reserve(&(struct call_stack){
		.parent = row_at(call->parent)->kept, .context = ELIDED_CONTEXT });
	return elision == CALL_STACK_OVERFLOW
		       ? elision
		       : add_in_reserve(&(struct call_stack){ .parent = elision,
							      .context = call->context });
}

// Functions that jump to each other in a circle would otherwise nest without end. Returns the tail
// call in the chain that has reached the function before, or NULL.
static const struct call_stack *find_circle(const struct call_stack *call)
{
	for (const struct call_stack *row = row_at(call->parent); row->is_tail_call;
	     row = row_at(row->parent))
		if (scope_of(row)->function == scope_of(call)->function)
			return row;
	return NULL;
}

// Such a row is a part of its caller's stack. It only keeps its calls apart from the caller's own,
// and says where and how the caller entered it.
static uint32_t add_hidden(struct call_stack call)
{
	const struct call_stack *below = row_at(call.parent);
	if (scope_is_hidden(scope_of(below)) && (call.is_tail_call || !below->is_tail_call))
		return add_alias(call, call.parent);
	return add_in_reserve(&call);
}

static uint32_t add_visible(struct call_stack call)
{
	// A stub or a selector only passes on the call that it got.
	if (scope_is_hidden(scope_of(row_at(call.parent))))
		call.is_tail_call &= row_at(call.parent)->is_tail_call;
	const struct call_stack *circle = call.is_tail_call ? find_circle(&call) : NULL;
	if (circle) {
		struct call_stack again = { circle->site, circle->site_object,
					    .context = call.context, .entry = ENTRY_BY_JUMP };
		return add_alias(call, original_of(call_tree_step(circle->parent, again)));
	}
	if (call.parent == CALL_STACK_NONE)
		return add_in_reserve(&call);
	return find_or_add(&call, FIRST_CALL_STACK + session->settings.most_stacks)
		       ?: add_alias(call, fold(&call));
}

uint32_t call_tree_step(uint32_t below, struct call_stack call)
{
	if (below == CALL_STACK_OVERFLOW)
		return CALL_STACK_OVERFLOW;
	call.parent = original_of(below);
	call.is_tail_call = call.entry == ENTRY_BY_JUMP;
	uint32_t known = find_or_add(&call, 0);
	if (known)
		return known;
	return scope_is_hidden(scope_of(&call)) ? add_hidden(call) : add_visible(call);
}

static uint32_t before_tail_calls(uint32_t number)
{
	while (row_at(number)->is_tail_call)
		number = row_at(number)->parent;
	return number;
}

uint32_t call_tree_step_again(uint32_t below, struct call_stack call, uint32_t earlier)
{
	// In a forked child the number is one of the parent's tree.
	if (earlier >= row_count() || row_at(earlier)->context != call.context)
		return call_tree_step(below, call);
	uint32_t parent = original_of(below), original = original_of(earlier);
	if (row_at(earlier)->parent == parent &&
	    (call.entry == ENTRY_BY_JUMP || is_same_call(row_at(earlier), &call)))
		return earlier;
	if (call.entry != ENTRY_BY_JUMP || before_tail_calls(original) != before_tail_calls(parent))
		return call_tree_step(below, call);
	return add_alias((struct call_stack){ .site = original,
					      .parent = parent,
					      .context = call.context,
					      .entry = ENTRY_BY_REOPENING },
			 original);
}
