#include "engine/cache/cache.h"

#include "engine/cache/call_graph.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/mapping_table.h"
#include "engine/x86/emit.h"
#include "engine/x86/exits.h"
#include "engine/x86/trampolines.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>

#define MAX_EXITS ((CACHE_CODE - CACHE_STUBS) / EXIT_STUB_SIZE)
#define MAX_THUNKS 1000000
#define LOOKUP_SPAN 65536 // An entry's index is the lookup's offset plus 16 bits of the target.
#define MAX_LOOKUPS ((LOOKUP_TABLE_END - LOOKUP_TABLE) / sizeof(void *) - LOOKUP_SPAN)
#define NO_TARGET (1ul << 63)

// More than one fragment and its links can take.
#define CODE_MARGIN (1ul << 17)

struct thunk {
	uint64_t key;
	uint64_t next;
};

struct constants {
	const char *trampolines[32];
	struct counter nested;
	struct counter numbers[2 * LARGEST_CONSTANT + 1];
	struct thunk thunks[MAX_THUNKS];
};

_Static_assert(sizeof(struct constants) <= CACHE_STUBS - CACHE_CONSTANTS, "layout");
_Static_assert(MAX_ARCS * sizeof(struct call_record) <= LOOKUP_TABLE - CALL_RECORDS, "layout");
_Static_assert(offsetof(struct call_record, landing) == CALL_RECORD_LANDING, "assembly offset");
_Static_assert(offsetof(struct call_record, idle_offset) == CALL_RECORD_IDLE, "assembly offset");
_Static_assert(sizeof(struct call_record) == 2 * sizeof(struct counter), "one offset for both");

static struct constants *const constants = (struct constants *)CACHE_CONSTANTS;
static struct call_record *const call_records = (struct call_record *)CALL_RECORDS;
static const void **const lookup_table = (const void **)LOOKUP_TABLE;

struct translation *translations;
struct exit *exits;
uint32_t cache_epoch;

static uint8_t *cold_code; // It grows down towards the stubs.
static uint32_t exit_count, thunk_count, lookup_count;
static struct map by_address; // (address, context and stack state) to fragment.
static struct map by_page;    // To the newest fragment that starts there.
static struct map context_lookups;

// A bit for the low part of each fragment's address. Most searches are for the next instruction and
// fail, which this shows with no miss of the processor's cache.
static uint8_t address_filter[1 << 20];

static uint8_t *filter_byte(uint64_t address)
{
	return &address_filter[address / 8 % sizeof(address_filter)];
}

static void map_fixed(uint64_t start, uint64_t end, int protection)
{
	long result =
		SYSCALL(mmap, start, end - start, protection,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0);
	if (result != (long)start)
		fail("cannot map the code cache at 0x%lx: %s", start, text_of_error(result));
}

// Clearing a huge page takes longer than a small program needs for its cold tables, so those start
// on small ones.
static void prefer_huge_pages(uint64_t start, uint64_t end)
{
	SYSCALL(madvise, start, end - start, MADV_HUGEPAGE);
}

static void start_empty(void)
{
	// Every stub ends with a jump to here.
	emit_cursor = (uint8_t *)CACHE_STUBS;
	exits_emit_jump_to(trampoline_enter);

	emit_cursor = (uint8_t *)CACHE_CODE;
	cold_code = (uint8_t *)CACHE_CODE;
	exit_count = FIRST_EXIT;
	thunk_count = 1;
	lookup_count = 0;
	for (size_t i = 0; i < LOOKUP_SPAN; i++)
		lookup_table[i] = trampoline_lookup_miss;
}

void cache_start(void)
{
	map_fixed(PREDICTOR_TABLE, LOOKUP_TABLE_END, PROT_READ | PROT_WRITE);
	map_fixed(CACHE_CONSTANTS, CACHE_STUBS, PROT_READ | PROT_WRITE);
	map_fixed(CACHE_STUBS, CACHE_END, PROT_READ | PROT_WRITE | PROT_EXEC);
	prefer_huge_pages(CACHE_STUBS + HUGE_PAGE_SIZE, CACHE_END);
	prefer_huge_pages(CALL_RECORDS, LOOKUP_TABLE_END);
	translations = pages_map(MAX_FRAGMENTS * sizeof(*translations));
	exits = pages_map(MAX_EXITS * sizeof(*exits));
	prefer_huge_pages((uint64_t)exits + HUGE_PAGE_SIZE, (uint64_t)(exits + MAX_EXITS));

	call_graph_start();

	constants->nested.count = sizeof(struct counter);
	for (int value = -LARGEST_CONSTANT; value <= LARGEST_CONSTANT; value++)
		constants->numbers[value + LARGEST_CONSTANT].sum = value;
	start_empty();
}

// The rest of each table is for what must be recorded before a flush can happen.
static bool mostly_used(uint32_t count, uint32_t limit)
{
	return count > limit / 4 * 3;
}

static uint32_t most_arcs(void)
{
	return simulation_is_wanted(&session->settings.simulation) ? MAX_SIMULATED_ARCS : MAX_ARCS;
}

bool cache_is_nearly_full(void)
{
	const struct table_counts *count = &session->count;
	uint64_t size =
		MIN(session->settings.code_cache_size, CACHE_END - CACHE_CODE - CODE_MARGIN);
	return (uint64_t)emit_cursor > CACHE_CODE + size ||
	       mostly_used(exit_count + ((uint8_t *)CACHE_CODE - cold_code) / EXIT_STUB_SIZE,
			   MAX_EXITS) ||
	       mostly_used(thunk_count, MAX_THUNKS) || mostly_used(lookup_count, MAX_LOOKUPS) ||
	       mostly_used(count->fragments, MAX_FRAGMENTS) ||
	       mostly_used(count->positions, MAX_POSITIONS) ||
	       mostly_used(count->edges, MAX_EDGES) || mostly_used(count->arcs, most_arcs()) ||
	       mostly_used(count->counters, session_most_counters(session));
}

void cache_empty(void)
{
	map_clear(&by_address);
	map_clear(&by_page);
	map_clear(&context_lookups);
	call_graph_forget();
	session->count.fragments = session->count.positions = session->count.arcs = 0;
	cache_epoch++;
	start_empty();
}

uint32_t cache_find(uint64_t address, uint32_t context, bool stack_loaded)
{
	if (!(*filter_byte(address) >> address % 8 & 1))
		return 0;
	uint32_t fragment = map_get(&by_address, address, context * 2 + stack_loaded);
	return fragment && !translations[fragment].dead ? fragment : 0;
}

void cache_add(uint32_t fragment, bool stack_loaded)
{
	const struct fragment *row = &session->fragments[fragment];
	uint64_t page = align_down(row->address, PAGE_SIZE);
	*filter_byte(row->address) |= 1 << row->address % 8;
	map_put(&by_address, row->address, row->context * 2 + stack_loaded, fragment);
	translations[fragment].next_on_page = map_get(&by_page, page, 0);
	map_put(&by_page, page, 0, fragment);
}

void cache_kill(uint32_t fragment)
{
	struct translation *translation = &translations[fragment];
	if (translation->dead)
		return;
	translation->dead = true;
	for (uint32_t exit = translation->first_exit; exit; exit = exits[exit].next)
		patch_branch(cache_patch_point(exit), cache_exit_stub(exit));
	for (uint64_t thunk = translation->first_thunk; thunk;
	     thunk = constants->thunks[thunk].next)
		constants->thunks[thunk].key = NO_TARGET;
	for (uint32_t arc = translation->first_arc; arc; arc = call_records[arc].next)
		call_records[arc].landing = trampoline_landing_lost;
}

static void invalidate_from_page(uint64_t page, uint64_t start, uint64_t end)
{
	uint32_t first = map_get(&by_page, page, 0);
	if (!first)
		return;
	for (uint32_t *link = &first; *link;) {
		struct translation *translation = &translations[*link];
		uint64_t address = session->fragments[*link].address;
		if (address < end && address + translation->size > start)
			cache_kill(*link);
		if (translation->dead)
			*link = translation->next_on_page;
		else
			link = &translation->next_on_page;
	}
	if (first)
		map_put(&by_page, page, 0, first);
	else
		map_remove(&by_page, page, 0);
}

void cache_invalidate(uint64_t start, uint64_t end)
{
	for (const struct mapping *mapping = mapping_from(start); mapping && mapping->start < end;
	     mapping = mapping_from(mapping->end)) {
		if (!(mapping->flags & MAPPING_TRANSLATED))
			continue;
		// A fragment is shorter than a page, but may start on the one before.
		uint64_t page = align_down(MAX(start, mapping->start), PAGE_SIZE) - PAGE_SIZE;
		for (; page < MIN(end, mapping->end); page += PAGE_SIZE)
			invalidate_from_page(page, start, end);
	}
}

struct position *cache_position(uint32_t fragment, uint32_t position)
{
	return &session->positions[session->fragments[fragment].first_position + position];
}

uint64_t cache_address_of(uint32_t fragment, uint32_t position)
{
	return session->fragments[fragment].address + cache_position(fragment, position)->offset;
}

bool cache_position_of(uint64_t host, uint32_t *fragment, uint32_t *position)
{
	uint32_t low = 1, high = session->count.fragments;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		if ((uint64_t)translations[middle].code <= host)
			low = middle + 1;
		else
			high = middle;
	}
	*fragment = low - 1;
	if (!*fragment || host >= CACHE_END)
		return false;
	uint64_t offset = host - (uint64_t)translations[*fragment].code;
	for (*position = session->fragments[*fragment].length + 1; (*position)--;) {
		uint16_t start = cache_position(*fragment, *position)->host_offset;
		if (start <= offset && start != NO_HOST_OFFSET)
			return true;
	}
	return false;
}

const uint8_t *cache_exit_stub(uint32_t exit)
{
	return (const uint8_t *)CACHE_STUBS + (size_t)exit * EXIT_STUB_SIZE;
}

uint32_t cache_new_exit(struct exit exit)
{
	uint32_t index = exit_count++;
	INVARIANT(cache_exit_stub(exit_count) <= cold_code);
	exits[index] = exit;

	struct aside stub = emit_begin_aside((uint8_t *)cache_exit_stub(index), EXIT_STUB_SIZE);
	exits_emit_stub(index, (const void *)CACHE_STUBS);
	emit_end_aside(stub);
	return index;
}

struct aside cache_begin_cold_code(size_t size)
{
	cold_code -= size;
	INVARIANT(cache_exit_stub(exit_count) <= cold_code);
	return emit_begin_aside(cold_code, size);
}

uint8_t *cache_patch_point(uint32_t exit)
{
	return (uint8_t *)CACHE_START + exits[exit].patch;
}

void cache_set_patch_point(uint32_t exit, const uint8_t *place)
{
	exits[exit].patch = place - (uint8_t *)CACHE_START;
}

bool cache_is_linked(uint32_t exit)
{
	return exits[exit].linked && !translations[exits[exit].linked].dead;
}

void cache_link(uint32_t exit, const void *code, uint32_t fragment)
{
	INVARIANT(!cache_is_linked(exit) && !translations[fragment].dead);
	exits[exit].next = translations[fragment].first_exit;
	exits[exit].linked = fragment;
	translations[fragment].first_exit = exit;
	patch_branch(cache_patch_point(exit), code);
}

struct call_record *cache_call_record(uint32_t arc)
{
	return &call_records[arc];
}

void cache_set_callee(uint32_t arc, uint32_t scope)
{
	session->arcs[arc].callee = scope;
	call_records[arc].idle_offset = SLOT_IDLE + session->scopes[scope].function;
	call_graph_add(arc);
}

uint32_t cache_new_arc(struct arc arc)
{
	uint32_t row = table_next_row(&session->count.arcs, most_arcs(), "call sites");
	session->arcs[row] = arc;
	struct call_record *record = &call_records[row];
	*record = (struct call_record){
		.return_address = arc.return_address ?: 1ul << FRAME_NO_RETURN_BIT | 1,
		.arc_offset = row * sizeof(*record),
		.landing = trampoline_landing_lost,
		.idle_offset = SLOT_IDLE + session->scopes[arc.callee].function,
	};
	if (arc.fragment) {
		record->next = translations[arc.fragment].first_arc;
		translations[arc.fragment].first_arc = row;
	}
	table_publish_row(&session->count.arcs, row);
	if (arc.callee)
		call_graph_add(row);
	return row;
}

uint32_t cache_new_call_arc(uint32_t exit, uint32_t callee)
{
	uint32_t fragment = exits[exit].fragment, position = exits[exit].position;
	uint64_t site = cache_address_of(fragment, position);
	return cache_new_arc((struct arc){
		.site = site,
		.return_address = site + exits[exit].length,
		.caller = session->fragments[fragment].context,
		.callee = callee,
		.site_object = session->fragments[fragment].object,
		.fragment = fragment,
		.position = position + 1,
		.pending = session_pending_at(session, fragment, position + 1),
		.switches_stack = cache_position(fragment, position)->flags & POSITION_STACK_LOADED,
	});
}

uint32_t cache_new_thunk(uint64_t target)
{
	INVARIANT(thunk_count < MAX_THUNKS);
	constants->thunks[thunk_count].key = target;
	return thunk_count++;
}

const uint64_t *cache_thunk_key(uint32_t thunk)
{
	return &constants->thunks[thunk].key;
}

void cache_attach_thunk(uint32_t thunk, uint32_t fragment)
{
	constants->thunks[thunk].next = translations[fragment].first_thunk;
	translations[fragment].first_thunk = thunk;
}

uint32_t cache_new_lookup(void)
{
	INVARIANT(lookup_count < MAX_LOOKUPS);
	lookup_table[LOOKUP_SPAN + lookup_count] = trampoline_lookup_miss;
	return ++lookup_count;
}

uint32_t cache_lookup_for_context(uint32_t context)
{
	uint32_t lookup = map_get(&context_lookups, context, 0);
	if (!lookup) {
		lookup = cache_new_lookup();
		map_put(&context_lookups, context, 0, lookup);
	}
	return lookup;
}

const void **cache_lookup_entry(uint32_t lookup, uint64_t target)
{
	return &lookup_table[lookup + target % LOOKUP_SPAN];
}

uint64_t cache_constant(int value)
{
	INVARIANT(value >= -LARGEST_CONSTANT && value <= LARGEST_CONSTANT);
	return (uint64_t)&constants->numbers[value + LARGEST_CONSTANT];
}

uint64_t cache_nested_constant(void)
{
	return (uint64_t)&constants->nested;
}

uint64_t cache_trampoline_pointer(const char *routine)
{
	const char **pointer = constants->trampolines;
	while (*pointer && *pointer != routine)
		pointer++;
	INVARIANT(pointer + 1 < constants->trampolines + COUNT_OF(constants->trampolines));
	*pointer = routine;
	return (uint64_t)pointer;
}
