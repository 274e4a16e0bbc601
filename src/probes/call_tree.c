#include "probes/call_tree.h"

#include "engine/collector.h"
#include "engine/stack/frames.h"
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
	       a->is_tail_call == b->is_tail_call;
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
		row->kept = is_kept ? number : parent->kept;
		if (atomic_compare_exchange_strong(link, &empty, number))
			return number;
	}
}

static uint32_t fold(uint32_t below, uint32_t context)
{
	uint32_t capacity = call_tree_layout.capacity;
	struct call_stack elision = { .parent = row_at(below)->kept, .context = ELIDED_CONTEXT };
	struct call_stack top = { .context = context };
	if (below != CALL_STACK_NONE && !(top.parent = find_or_add(&elision, capacity)))
		return CALL_STACK_OVERFLOW;
	return find_or_add(&top, capacity) ?: CALL_STACK_OVERFLOW;
}

// Functions that jump to each other in a circle would otherwise nest without end.
static void cut_circle(struct call_stack *wanted)
{
	for (const struct call_stack *row = row_at(wanted->parent); row->is_tail_call;
	     row = row_at(row->parent)) {
		if (scope_of(row)->function == scope_of(wanted)->function) {
			wanted->parent = row->parent;
			wanted->site = row->site;
			wanted->site_object = row->site_object;
		}
	}
}

// Such a row is a part of its caller's stack. It only keeps its calls apart from the caller's own,
// and says where and how the caller entered it.
static uint32_t step_into_hidden(const struct call_stack *wanted)
{
	const struct call_stack *below = row_at(wanted->parent);
	if (scope_is_hidden(scope_of(below)) && (wanted->is_tail_call || !below->is_tail_call))
		return wanted->parent;
	return find_or_add(wanted, call_tree_layout.capacity) ?: CALL_STACK_OVERFLOW;
}

uint32_t call_tree_step(uint32_t below, const struct frame *frame)
{
	const struct arc *arc = frame_row(frame);
	if (below == CALL_STACK_OVERFLOW)
		return CALL_STACK_OVERFLOW;
	struct call_stack wanted = { .parent = below,
				     .context = frame_context(frame),
				     .is_tail_call = arc->caller && !arc->return_address };
	if (session->settings.stacks_have_sites) {
		wanted.site = arc->site;
		wanted.site_object = arc->site_object;
	}
	if (scope_is_hidden(scope_of(&wanted)))
		return step_into_hidden(&wanted);
	// A stub or a selector only passes on the call that it got.
	if (scope_is_hidden(scope_of(row_at(below))))
		wanted.is_tail_call &= row_at(below)->is_tail_call;
	if (wanted.is_tail_call)
		cut_circle(&wanted);
	return find_or_add(&wanted, FIRST_CALL_STACK + session->settings.most_stacks)
		       ?: fold(below, wanted.context);
}

static uint32_t before_tail_calls(uint32_t number)
{
	while (row_at(number)->is_tail_call)
		number = row_at(number)->parent;
	return number;
}

bool call_tree_continues(uint32_t below, const struct frame *frame)
{
	// In a forked child the number is one of the parent's tree.
	uint32_t number = frame_call_stack(frame);
	return number < row_count() && row_at(number)->is_tail_call &&
	       row_at(number)->context == frame_context(frame) &&
	       before_tail_calls(number) == before_tail_calls(below);
}
