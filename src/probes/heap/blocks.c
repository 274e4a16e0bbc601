// The address space is dealt out to shards in runs, so that threads with an arena each seldom share
// a shard. A shard is a hash table with its own lock.
//
// Blocks of one page are mostly used together, so they get neighbouring buckets. Open addressing
// would turn those into long clusters; chains do not mind.
#include "probes/heap/blocks.h"

#include "engine/thread.h"
#include "runtime/lock.h"
#include "runtime/memory.h"

#include <string.h>
#include <sys/mman.h>

#define SHARD_BITS 8
#define RUN_SIZE (256ul << 10)
#define BYTES_PER_BUCKET 32
#define BUCKETS_PER_ENTRY 2
#define FEWEST_ENTRIES 512

#define GOLDEN_RATIO 0x9e3779b97f4a7c15

struct entry {
	uint64_t address, size;
	uint32_t path : 31, is_threads_last : 1;
	uint32_t next; // In its chain, or among the free ones.
};

// Entry 0 is unused, and ends a chain.
struct shard {
	_Alignas(64) struct lock lock;
	uint32_t first_free;
	size_t capacity, last_used; // In entries. The first is a power of two.
	struct entry *entries;
	uint32_t *buckets; // After the entries, in the same mapping.
};

static struct shard shards[1 << SHARD_BITS];

void blocks_start(void)
{
	memset(shards, 0, sizeof(shards));
}

static inline uint32_t *bucket_of(const struct shard *shard, uint64_t address)
{
	uint64_t hash = address / PAGE_SIZE * GOLDEN_RATIO >> 32;
	return &shard->buckets[(hash + address / BYTES_PER_BUCKET) &
			       (BUCKETS_PER_ENTRY * shard->capacity - 1)];
}

// The link to the address's entry, or the empty one at the end of its chain.
static inline uint32_t *link_to(const struct shard *shard, uint64_t address)
{
	uint32_t *link = bucket_of(shard, address);
	while (*link && shard->entries[*link].address != address)
		link = &shard->entries[*link].next;
	return link;
}

static size_t size_for(size_t capacity)
{
	return capacity * (sizeof(struct entry) + BUCKETS_PER_ENTRY * sizeof(uint32_t));
}

// No entry is free.
static __attribute__((noinline)) void grow(struct shard *shard)
{
	struct shard old = *shard;
	shard->capacity = MAX(2 * old.capacity, FEWEST_ENTRIES);
	shard->entries = pages_map(size_for(shard->capacity));
	shard->buckets = (uint32_t *)(shard->entries + shard->capacity);
	SYSCALL(madvise, shard->entries, size_for(shard->capacity), MADV_DONTFORK);
	if (!old.capacity)
		return;
	SYSCALL(madvise, shard->entries, size_for(shard->capacity), MADV_POPULATE_WRITE);
	for (uint32_t i = 1; i <= old.last_used; i++) {
		uint32_t *bucket = bucket_of(shard, old.entries[i].address);
		shard->entries[i] = old.entries[i];
		shard->entries[i].next = *bucket;
		*bucket = i;
	}
	pages_unmap(old.entries, size_for(old.capacity));
}

// The shard has room for another entry.
static inline struct shard *lock_shard(uint64_t address)
{
	struct shard *shard = &shards[address / RUN_SIZE * GOLDEN_RATIO >> (64 - SHARD_BITS)];
	if (threads_share_memory)
		lock_acquire(&shard->lock);
	if (!shard->first_free && shard->last_used + 1 >= shard->capacity)
		grow(shard);
	return shard;
}

static inline void unlock_shard(struct shard *shard)
{
	if (threads_share_memory)
		lock_release(&shard->lock);
}

static inline struct block block_of(const struct entry *entry)
{
	return (struct block){ entry->size, entry->path, entry->is_threads_last };
}

struct block blocks_put(uint64_t address, struct block block)
{
	struct shard *shard = lock_shard(address);
	uint32_t *link = link_to(shard, address), next = 0;
	struct block earlier = { 0 };
	if (*link) {
		earlier = block_of(&shard->entries[*link]);
		next = shard->entries[*link].next;
	} else if (shard->first_free) {
		*link = shard->first_free;
		shard->first_free = shard->entries[*link].next;
	} else {
		*link = ++shard->last_used;
	}
	shard->entries[*link] =
		(struct entry){ address, block.size, block.path, block.is_threads_last, next };
	unlock_shard(shard);
	return earlier;
}

struct block blocks_take(uint64_t address)
{
	struct shard *shard = lock_shard(address);
	uint32_t *link = link_to(shard, address), index = *link;
	struct entry *entry = &shard->entries[index];
	struct block found = block_of(entry);
	if (index) {
		*link = entry->next;
		entry->next = shard->first_free;
		shard->first_free = index;
	}
	unlock_shard(shard);
	return found;
}

void blocks_mark_last(uint64_t address, uint32_t path)
{
	struct shard *shard = lock_shard(address);
	uint32_t index = *link_to(shard, address);
	if (index && shard->entries[index].path == path)
		shard->entries[index].is_threads_last = true;
	unlock_shard(shard);
}
