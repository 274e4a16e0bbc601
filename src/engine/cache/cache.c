#include "engine/cache/cache.h"

#include "engine/cache/call_graph.h"
#include "engine/cache/call_records.h"
#include "engine/cache/invalidation.h"
#include "engine/cache/promotion.h"
#include "engine/cache/saved_state.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/linux/slot_memory.h"
#include "engine/stack/inlined.h"
#include "engine/x86/emit.h"
#include "engine/x86/exits.h"
#include "engine/x86/guards.h"
#include "engine/x86/trampolines.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <string.h>
#include <sys/mman.h>

#define MAX_EXITS ((CACHE_CODE - CACHE_STUBS) / EXIT_STUB_SIZE)
#define NOTES_SIZE (48u << 20)
#define LOOKUP_SPAN 65536 // An entry's index is the lookup's offset plus 16 bits of the target.
#define MAX_LOOKUPS ((LOOKUP_TABLE_END - LOOKUP_TABLE) / sizeof(void *) - LOOKUP_SPAN)
#define INLINED_KEY (1u << 31)

// Every chain of thunks ends here, in the room of a stub that no exit has.
#define LOOKUP_MISS cache_exit_stub(1)

// More than one fragment and its links can take.
#define CODE_MARGIN (1ul << 17)

// One instruction may need several steps of translating and linking, for which even the smallest
// cache must last.
#define FEWEST_STEPS 16

// Less saved code than this is not worth the clearing of huge pages.
#define LEAST_CODE_IN_HUGE_PAGES (1 << 20)

struct constants {
	const char *trampolines[32];
	struct counter nested;
	struct counter numbers[2 * LARGEST_CONSTANT + 1];
};

_Static_assert(sizeof(struct constants) <= CACHE_STUBS - CACHE_CONSTANTS, "layout");

static struct constants *const constants = (struct constants *)CACHE_CONSTANTS;
static const void **const lookup_table = (const void **)LOOKUP_TABLE;

struct translation *translations;
struct exit *exits;
uint32_t cache_epoch;

static uint8_t *cold_code; // It grows down towards the stubs.
static uint32_t exit_count, lookup_count;
static uint64_t steps_since_empty;
static char *notes;
static uint32_t notes_size;
static struct map by_address; // (address, version) to fragment.
static struct map shared_lookups;

// A bit for the low part of each fragment's address. Most searches are for the next instruction and
// fail, which this shows with no miss of the processor's cache.
static _Alignas(PAGE_SIZE) uint8_t address_filter[1 << 20];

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
	emit_cursor = (uint8_t *)LOOKUP_MISS;
	exits_emit_jump_to(trampoline_lookup_miss);

	emit_cursor = (uint8_t *)CACHE_CODE;
	cold_code = (uint8_t *)CACHE_CODE;
	exit_count = FIRST_EXIT;
	notes_size = sizeof(uint64_t);
	lookup_count = steps_since_empty = 0;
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

	notes = pages_map(NOTES_SIZE);
	call_records_start();
	guards_start();
	call_graph_start();
	inlined_start();

	constants->nested.count = sizeof(struct counter);
	for (int value = -LARGEST_CONSTANT; value <= LARGEST_CONSTANT; value++)
		constants->numbers[value + LARGEST_CONSTANT].sum = value;
	start_empty();
}

SAVED_STATE
{
	SAVED_VALUE(constants->trampolines);
	SAVED_VALUE(emit_cursor);
	SAVED_VALUE(cold_code);
	SAVED_VALUE(exit_count);
	SAVED_VALUE(lookup_count);
	SAVED_VALUE(notes_size);
	saved_bytes((void *)CACHE_STUBS, (size_t)exit_count * EXIT_STUB_SIZE);
	uint8_t *code = (uint8_t *)align_down((uint64_t)cold_code, PAGE_SIZE);
	void (*transfer)(void *, size_t) =
		emit_cursor - code < LEAST_CODE_IN_HUGE_PAGES ? saved_bytes : saved_bytes_in_place;
	transfer(code, emit_cursor - code);
	transfer(lookup_table, (LOOKUP_SPAN + lookup_count) * sizeof(*lookup_table));
	transfer(cache_call_record(0), session->count.arcs * sizeof(struct call_record));
	SAVED_ROWS(translations, session->count.fragments);
	SAVED_ROWS(exits, exit_count);
	SAVED_ROWS(notes, notes_size);
	saved_map(&by_address);
	saved_map(&shared_lookups);
	SAVED_VALUE(address_filter);
}

// The rest of each table is for what must be recorded before a flush can happen.
static bool mostly_used(uint32_t count, uint32_t limit)
{
	return count > limit / 4 * 3;
}

bool cache_is_nearly_full(void)
{
	const struct table_counts *count = &session->count;
	uint64_t size = (uint64_t)emit_cursor - CACHE_CODE;
	return (steps_since_empty > FEWEST_STEPS && size > session->settings.code_cache_size) ||
	       size > CACHE_END - CACHE_CODE - CODE_MARGIN ||
	       mostly_used(exit_count + ((uint8_t *)CACHE_CODE - cold_code) / EXIT_STUB_SIZE,
			   MAX_EXITS) ||
	       mostly_used(notes_size, NOTES_SIZE) || mostly_used(lookup_count, MAX_LOOKUPS) ||
	       mostly_used(count->fragments, MAX_FRAGMENTS) ||
	       mostly_used(count->positions, MAX_POSITIONS) ||
	       mostly_used(count->edges, MAX_EDGES) ||
	       mostly_used(count->arcs, call_records_capacity()) ||
	       mostly_used(count->counters,
			   session_most_counters(session) / slot_memory_shrinkage());
}

bool cache_begin_step(void)
{
	steps_since_empty++;
	return cache_is_nearly_full();
}

void cache_empty(void)
{
	map_clear(&by_address);
	map_clear(&shared_lookups);
	invalidation_forget();
	call_graph_forget();
	inlined_forget();
	promotion_forget();
	session->count.fragments = session->count.positions = session->count.arcs = 0;
	cache_epoch++;
	start_empty();
}

uint32_t cache_new_note(const void *contents, size_t size)
{
	uint32_t note = notes_size;
	notes_size += align_up(size, sizeof(uint64_t));
	INVARIANT(notes_size <= NOTES_SIZE);
	if (contents)
		memcpy(notes + note, contents, size);
	return note;
}

void *cache_note(uint32_t note)
{
	return notes + note;
}

struct hot_notes *cache_hot_notes(uint32_t fragment)
{
	return cache_note(translations[fragment].hot_notes);
}

static uint32_t key_of(const struct version *version)
{
	if (version->inlined)
		return INLINED_KEY | version->inlined;
	return version->context * 4 + version->is_hot * 2 + version->stack_loaded;
}

uint32_t cache_find(uint64_t address, const struct version *version)
{
	if (!(*filter_byte(address) >> address % 8 & 1))
		return 0;
	uint32_t fragment = map_get(&by_address, address, key_of(version));
	return fragment && !translations[fragment].dead ? fragment : 0;
}

bool cache_can_join(uint32_t fragment, const struct version *version)
{
	if (!version->inlined)
		return true;
	struct stack_depth assumed = cache_hot_notes(fragment)->depths[0];
	return assumed.pointer == version->depth.pointer &&
	       (assumed.frame == UNKNOWN_DEPTH || assumed.frame == version->depth.frame);
}

void cache_expect(uint64_t address, const struct version *version)
{
	map_prefetch(&by_address, address, key_of(version));
}

void cache_add(uint32_t fragment, const struct version *version)
{
	uint64_t address = session->fragments[fragment].address;
	if (version) {
		*filter_byte(address) |= 1 << address % 8;
		map_put(&by_address, address, key_of(version), fragment);
	}
	invalidation_add(fragment);
}

struct version cache_version_at(uint32_t fragment, uint32_t position)
{
	struct version version = {
		.context = session->fragments[fragment].context,
		.inlined = session->fragments[fragment].inlined,
		.is_hot = translations[fragment].hot_notes,
		.stack_loaded = cache_position(fragment, position)->flags & POSITION_STACK_LOADED,
	};
	if (version.inlined)
		version.depth = cache_hot_notes(fragment)->depths[position];
	return version;
}

struct version cache_version_after(const struct exit *exit)
{
	return exit->version ? *(const struct version *)cache_note(exit->version)
			     : cache_version_at(exit->fragment, exit->position);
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
	INVARIANT(!cache_is_linked(exit));
	if (translations[fragment].dead)
		return;
	exits[exit].next = translations[fragment].first_exit;
	exits[exit].linked = fragment;
	translations[fragment].first_exit = exit;
	patch_branch(cache_patch_point(exit), code);
}

uint32_t cache_new_lookup(void)
{
	INVARIANT(lookup_count < MAX_LOOKUPS);
	// Not in start_empty(), since saved code brings a table of its own.
	for (size_t i = 0; !lookup_count && i < LOOKUP_SPAN; i++)
		lookup_table[i] = LOOKUP_MISS;
	lookup_table[LOOKUP_SPAN + lookup_count] = LOOKUP_MISS;
	return ++lookup_count;
}

uint32_t cache_shared_lookup(const struct version *version)
{
	uint64_t depth = version->inlined ? (uint32_t)version->depth.pointer << 16 |
						    (uint16_t)version->depth.frame
					  : 0;
	uint32_t lookup = map_get(&shared_lookups, depth, key_of(version));
	if (!lookup) {
		lookup = cache_new_lookup();
		map_put(&shared_lookups, depth, key_of(version), lookup);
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
