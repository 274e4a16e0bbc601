#include "engine/cache/call_graph.h"

#include "engine/cache/cache.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/stack/inlined.h"
#include "engine/x86/calls.h"
#include "engine/x86/emit.h"
#include "runtime/memory.h"

// The heights of a cycle's functions raise each other until they get here.
#define DEEP 16

// A function; it has the index of its scope that is not split.
struct node {
	uint32_t first_caller;
	uint32_t next_raised;
	uint8_t height; // Its longest chain of calls, leaving out calls to itself; at most DEEP.
	bool is_raised; // Its callers have yet to follow.
};

// An arc into a shallow function; it has the arc's index.
struct caller {
	uint32_t function;
	uint32_t next;
	uint32_t untested_exit;
	bool is_inlined_untested;
};

static struct node *nodes;
static struct caller *callers;
static uint32_t first_raised;

void call_graph_start(void)
{
	nodes = pages_map(MAX_SCOPES * sizeof(*nodes));
	callers = pages_map(MAX_ARCS * sizeof(*callers));
}

void call_graph_forget(void)
{
	pages_clear(nodes, MAX_SCOPES * sizeof(*nodes));
}

SAVED_STATE
{
	SAVED_ROWS(nodes, session->count.scopes);
	SAVED_ROWS(callers, session->count.arcs);
}

static uint32_t function_of(uint32_t scope)
{
	return session->scopes[scope].function;
}

static void raise_above(uint32_t function, const struct node *callee)
{
	struct node *node = &nodes[function];
	unsigned height = MIN(callee->height + 1, DEEP);
	if (height <= node->height)
		return;
	node->height = height;
	if (node->is_raised)
		return;
	node->is_raised = true;
	node->next_raised = first_raised;
	first_raised = function;
}

static void restore_test(uint32_t exit)
{
	if (exit && cache_is_linked(exit))
		patch_branch(cache_patch_point(exit),
			     calls_prologue_entry(exits[exit].linked, PROLOGUE_CALL));
}

static void raise_callers(void)
{
	while (first_raised) {
		struct node *node = &nodes[first_raised];
		first_raised = node->next_raised;
		node->is_raised = false;
		bool is_deep = node->height == DEEP;
		for (uint32_t arc = node->first_caller; arc; arc = callers[arc].next) {
			if (is_deep)
				restore_test(callers[arc].untested_exit);
			if (is_deep && callers[arc].is_inlined_untested)
				inlined_retire(arc);
			raise_above(callers[arc].function, node);
		}
	}
}

void call_graph_add(uint32_t arc)
{
	const struct arc *row = &session->arcs[arc];
	uint32_t caller = function_of(context_scope(row->caller)),
		 callee = function_of(row->callee);
	if (!row->caller || caller == callee)
		return;
	if (nodes[callee].height < DEEP) {
		callers[arc] = (struct caller){ caller, nodes[callee].first_caller };
		nodes[callee].first_caller = arc;
	}
	raise_above(caller, &nodes[callee]);
	raise_callers();
}

bool call_graph_spares_test(uint32_t exit, uint32_t context)
{
	const struct arc *row = &session->arcs[exits[exit].arc];
	uint32_t callee = function_of(row->callee);
	// A resumed coroutine may be in a function whose outermost activation is elsewhere.
	if (function_of(context_scope(row->caller)) == callee)
		return context_is_nested(context);
	if (nodes[callee].height == DEEP || context_is_nested(context))
		return false;
	callers[exits[exit].arc].untested_exit = exit;
	return true;
}

bool call_graph_spares_inlined_test(uint32_t arc)
{
	const struct arc *row = &session->arcs[arc];
	uint32_t callee = function_of(row->callee);
	if (nodes[callee].height == DEEP || function_of(context_scope(row->caller)) == callee)
		return false;
	callers[arc].is_inlined_untested = true;
	return true;
}
