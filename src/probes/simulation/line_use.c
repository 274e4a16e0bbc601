#include "probes/simulation/line_use.h"

#include "engine/simulation_probe.h"
#include "probes/call_stacks.h"
#include "probes/simulation/simulators.h"
#include "runtime/lock.h"
#include "runtime/memory.h"

#define PARTS_OF_LINE 32
#define COST_OF_ONE_ACCESS 1000

struct line {
	uint64_t number, time;
	uint64_t accesses;
	uint32_t used_parts;
	// Who loaded it. The counter is that of the cache's two events, or 0 if nobody is to pay.
	uint32_t counter, call_stack;
	struct line *copy; // Of a first level's line: where the last level had it then.
};

struct cache {
	struct cache_shape shape;
	enum event access_cost; // The next event is that of the unused bytes.
	size_t line_count;
	struct line *lines;
};

static struct cache instructions, data, last;
static struct lock lock;
static uint64_t now;
static int owner; // The process whose counters the lines name.

static void start(struct cache *cache, const struct cache_geometry *geometry, enum event event)
{
	size_t count = geometry->size / geometry->line_size;
	size_t size = align_up(count * sizeof(struct line), PAGE_SIZE);
	if (cache->lines)
		pages_clear(cache->lines, size);
	else
		*cache = (struct cache){ cache_shape_of(geometry), event, count, pages_map(size) };
}

void line_use_start(void)
{
	const struct simulation *simulation = &session->settings.simulation;
	start(&instructions, &simulation->instructions, EVENT_ACCESS_COST);
	start(&data, &simulation->data, EVENT_ACCESS_COST);
	start(&last, &simulation->last_level, EVENT_LAST_ACCESS_COST);
}

static const struct thread *thread_of(const struct slot *slot)
{
	return (const struct thread *)slot->thread;
}

static bool collects(const struct slot *slot)
{
	return slot == thread_of(slot)->counted_slot && !slot->discarded;
}

static void charge(struct slot *slot, const struct line *line, enum event event, int64_t amount)
{
	counter_book(slot, line->counter, event, amount);
	call_stacks_redirect(slot, line->call_stack, event, amount);
}

// With no slot, nobody is charged.
static void settle(struct slot *slot, const struct cache *cache, struct line *line)
{
	if (!line->accesses)
		return;
	if (slot && line->counter && collects(slot)) {
		int64_t unused_parts = PARTS_OF_LINE - count_bits(line->used_parts);
		charge(slot, line, cache->access_cost,
		       (int64_t)(COST_OF_ONE_ACCESS / line->accesses));
		charge(slot, line, cache->access_cost + 1,
		       (unused_parts << cache->shape.line_shift) / PARTS_OF_LINE);
	}
	if (line->copy) {
		line->copy->accesses += line->accesses;
		line->copy->used_parts |= line->used_parts;
	}
	line->accesses = line->used_parts = 0;
}

// The lines stay, but nobody will pay for them again. The first levels pass their use on.
static void settle_all(struct slot *slot)
{
	struct cache *caches[] = { &instructions, &data, &last };
	for (struct cache **cache = caches; cache < caches + COUNT_OF(caches); cache++) {
		for (size_t i = 0; i < (*cache)->line_count; i++) {
			struct line *line = &(*cache)->lines[i];
			settle(slot, *cache, line);
			if (line->counter) // Most pages of a large cache are never written.
				line->counter = 0;
		}
	}
}

// A forked child has counters of its own.
static void take_ownership(const struct slot *slot)
{
	if (owner == thread_of(slot)->pid || slot->discarded)
		return;
	if (owner)
		settle_all(NULL);
	owner = thread_of(slot)->pid;
}

static struct line *touch(struct slot *slot, const struct access_site *site, struct cache *cache,
			  uint64_t address, bool *misses)
{
	uint64_t number = address >> cache->shape.line_shift;
	struct line *set = cache->lines + cache_set_of(&cache->shape, address) * cache->shape.ways;
	struct line *line = set, *oldest = set;
	for (; line < set + cache->shape.ways && line->number != number; line++)
		oldest = line->time < oldest->time ? line : oldest;
	*misses = line == set + cache->shape.ways;
	if (*misses) {
		line = oldest;
		settle(slot, cache, line);
		*line = (struct line){
			.number = number,
			.counter = collects(slot) ? site_counter(site, cache->access_cost) : 0,
			.call_stack = frame_call_stack((const struct frame *)slot->top),
		};
	}
	line->time = ++now;
	return line;
}

// The bytes lie in one line.
static uint32_t parts_of(const struct cache_shape *shape, uint64_t start, uint64_t end)
{
	unsigned shift = shape->line_shift - __builtin_ctz(PARTS_OF_LINE);
	return UINT32_MAX << (start >> shift) % PARTS_OF_LINE &
	       UINT32_MAX >> (PARTS_OF_LINE - 1 - ((end - 1) >> shift) % PARTS_OF_LINE);
}

enum reach line_use_access(struct slot *slot, const struct access_site *site, uint64_t address,
			   unsigned size)
{
	struct cache *cache = site->kind == ACCESS_FETCH ? &instructions : &data;
	enum reach reach = REACHES_FIRST_LEVEL;
	bool is_shared = simulators_are_shared();
	if (is_shared)
		lock_acquire(&lock);
	take_ownership(slot);
	for (uint64_t at = address, next; at - address < size; at = next) {
		next = cache_next_line(&cache->shape, at);
		bool misses;
		struct line *line = touch(slot, site, cache, at, &misses);
		if (misses) {
			line->copy = touch(slot, site, &last,
					   next - (1u << cache->shape.line_shift), &misses);
			reach = misses ? REACHES_MEMORY : MAX(reach, REACHES_LAST_LEVEL);
		}
		line->accesses++;
		line->used_parts |= parts_of(&cache->shape, at, MIN(next, address + size));
	}
	if (is_shared)
		lock_release(&lock);
	return reach;
}

void probe_counts_are_due(struct slot *slot)
{
	if (!last.lines || slot->discarded)
		return;
	take_ownership(slot);
	settle_all(slot);
}
