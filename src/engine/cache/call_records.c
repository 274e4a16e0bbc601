#include "engine/cache/call_records.h"

#include "engine/cache/cache.h"
#include "engine/cache/call_graph.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/linux/slot_memory.h"
#include "engine/stack/inlined.h"
#include "engine/x86/trampolines.h"
#include "runtime/memory.h"

// It has the index of its arc.
struct call_link {
	uint64_t target;
	uint32_t next; // Among those that return to one fragment.
};

_Static_assert(MAX_ARCS * sizeof(struct call_record) <= LOOKUP_TABLE - CALL_RECORDS, "layout");
_Static_assert(offsetof(struct call_record, landing) == CALL_RECORD_LANDING, "assembly offset");
_Static_assert(offsetof(struct call_record, idle_offset) == CALL_RECORD_IDLE, "assembly offset");
_Static_assert(sizeof(struct call_record) == 2 * sizeof(struct counter), "one offset for both");

static struct call_record *const call_records = (struct call_record *)CALL_RECORDS;
static struct call_link *call_links;

void call_records_start(void)
{
	call_links = pages_map(MAX_ARCS * sizeof(*call_links));
}

SAVED_STATE
{
	SAVED_ROWS(call_links, session->count.arcs);
}

uint32_t call_records_capacity(void)
{
	uint32_t most =
		simulation_is_wanted(&session->settings.simulation) ? MAX_SIMULATED_ARCS : MAX_ARCS;
	return MIN(most, MAX_ARCS / slot_memory_shrinkage());
}

void cache_set_call_target(uint32_t arc, uint64_t address)
{
	call_links[arc].target = address;
}

uint64_t cache_call_target(uint32_t arc)
{
	return call_links[arc].target;
}

void cache_set_landing(uint32_t arc, const void *landing, uint32_t fragment)
{
	if (translations[fragment].dead)
		return;
	call_links[arc].next = translations[fragment].first_arc;
	translations[fragment].first_arc = arc;
	__atomic_store_n(&call_records[arc].landing, landing, __ATOMIC_RELEASE);
}

uint32_t cache_next_arc(uint32_t arc)
{
	return call_links[arc].next;
}

void cache_set_callee(uint32_t arc, uint32_t scope)
{
	session->arcs[arc].callee = scope;
	call_records[arc].idle_offset = SLOT_IDLE + session->scopes[scope].function;
	call_graph_add(arc);
}

uint32_t cache_new_arc(struct arc arc)
{
	uint32_t row = table_next_row(&session->count.arcs, call_records_capacity(), "call sites");
	session->arcs[row] = arc;
	struct call_record *record = &call_records[row];
	*record = (struct call_record){
		.return_address = arc.return_address ?: 1ul << FRAME_NO_RETURN_BIT | 1,
		.arc_offset = row * sizeof(*record),
		.landing = trampoline_landing_lost,
		.idle_offset = SLOT_IDLE + session->scopes[arc.callee].function,
	};
	table_publish_row(&session->count.arcs, row);
	if (arc.callee)
		call_graph_add(row);
	return row;
}

uint32_t cache_new_call_arc(uint32_t exit, uint32_t callee)
{
	uint32_t fragment = exits[exit].fragment, position = exits[exit].position;
	uint32_t inlined = session->fragments[fragment].inlined;
	uint64_t site = cache_address_of(fragment, position);
	return cache_new_arc((struct arc){
		.site = site,
		.return_address = exits[exit].is_tail_call ? inlined_call(inlined)->return_address
							   : site + exits[exit].length,
		.caller = session->fragments[fragment].context,
		.callee = callee,
		.site_object = session->fragments[fragment].object,
		.inlined_in = inlined,
		.fragment = fragment,
		.position = position + 1,
		.pending = session_pending_at(session, fragment, position + 1),
		.switches_stack = cache_position(fragment, position)->flags & POSITION_STACK_LOADED,
	});
}
