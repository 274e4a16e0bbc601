// The address space is dealt out to shards in runs, so that threads with an arena each seldom share
// a shard. A shard is a hash table with linear probing, and has its own lock.
#include "probes/heap/blocks.h"

#include "engine/thread.h"
#include "runtime/lock.h"
#include "runtime/memory.h"

#include <string.h>
#include <sys/mman.h>

#define SHARD_BITS 8
#define RUN_BITS 18
#define SMALLEST_SHARD (PAGE_SIZE / sizeof(struct block))

// Blocks that are close in memory are mostly used together, and so get neighbouring entries.
#define NEIGHBOURHOOD_BITS 7
#define ALIGNMENT_BITS 4

#define GOLDEN_RATIO 0x9e3779b97f4a7c15

struct shard {
	_Alignas(64) struct lock lock;
	struct block *entries;
	size_t capacity, count; // The first is a power of two.
};

static struct shard shards[1 << SHARD_BITS];

void blocks_start(void)
{
	memset(shards, 0, sizeof(shards));
}

static struct shard *lock_shard(uint64_t address)
{
	struct shard *shard = &shards[(address >> RUN_BITS) * GOLDEN_RATIO >> (64 - SHARD_BITS)];
	if (threads_share_memory)
		lock_acquire(&shard->lock);
	return shard;
}

static void unlock_shard(struct shard *shard)
{
	if (threads_share_memory)
		lock_release(&shard->lock);
}

static size_t home_of(const struct shard *shard, uint64_t address)
{
	uint64_t hash = (address >> NEIGHBOURHOOD_BITS) * GOLDEN_RATIO;
	hash = (hash ^ hash >> 32) * GOLDEN_RATIO >> 24;
	return (hash + (address >> ALIGNMENT_BITS)) & (shard->capacity - 1);
}

// The address's entry, or the empty one where it belongs.
static struct block *entry_for(const struct shard *shard, uint64_t address)
{
	size_t index = home_of(shard, address);
	while (shard->entries[index].address && shard->entries[index].address != address)
		index = (index + 1) & (shard->capacity - 1);
	return &shard->entries[index];
}

static __attribute__((noinline)) void grow(struct shard *shard)
{
	struct block *old = shard->entries, *old_end = old + shard->capacity;
	shard->capacity = MAX(2 * shard->capacity, SMALLEST_SHARD);
	size_t size = shard->capacity * sizeof(*old);
	shard->entries = pages_map(size);
	SYSCALL(madvise, shard->entries, size, MADV_DONTFORK);
	SYSCALL(madvise, shard->entries, size, MADV_POPULATE_WRITE);
	for (const struct block *block = old; block < old_end; block++)
		if (block->address)
			*entry_for(shard, block->address) = *block;
	if (old)
		pages_unmap(old, size / 2);
}

struct block blocks_put(struct block block)
{
	struct shard *shard = lock_shard(block.address);
	if (2 * shard->count >= shard->capacity)
		grow(shard);
	struct block *entry = entry_for(shard, block.address), earlier = *entry;
	*entry = block;
	shard->count += !earlier.address;
	unlock_shard(shard);
	return earlier;
}

// Moves up the later entries that a search would no longer reach.
static void remove_entry(struct shard *shard, size_t hole)
{
	size_t mask = shard->capacity - 1;
	struct block *entries = shard->entries;
	for (size_t i = (hole + 1) & mask; entries[i].address; i = (i + 1) & mask) {
		if (((i - home_of(shard, entries[i].address)) & mask) >= ((i - hole) & mask)) {
			entries[hole] = entries[i];
			hole = i;
		}
	}
	entries[hole] = (struct block){ 0 };
	shard->count--;
}

struct block blocks_take(uint64_t address)
{
	struct shard *shard = lock_shard(address);
	struct block *entry = shard->count ? entry_for(shard, address) : NULL;
	struct block found = entry ? *entry : (struct block){ 0 };
	if (found.address)
		remove_entry(shard, entry - shard->entries);
	unlock_shard(shard);
	return found;
}

void blocks_mark_last(uint64_t address, uint32_t path)
{
	struct shard *shard = lock_shard(address);
	struct block *entry = shard->count ? entry_for(shard, address) : NULL;
	if (entry && entry->address && entry->path == path)
		entry->is_threads_last = true;
	unlock_shard(shard);
}
