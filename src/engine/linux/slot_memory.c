#include "engine/linux/slot_memory.h"

#include "channel/heap.h"
#include "engine/collector.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"

#include <sys/resource.h>
#include <sys/shm.h>

// Room for frames. The first thread gets enough for its whole stack of nothing but return
// addresses. Under a limit on address space, each gets a small share of that limit.
#define LEAST_FRAME_SPACE (4ul << 20)
#define USUAL_FRAME_SPACE (192ul << 20)
#define MOST_FRAME_SPACE (16ul << 30)
#define USUAL_SHARES 512
#define FIRST_THREAD_SHARES 16

#define TIGHT_ADDRESS_SPACE (16ul << 30)
#define TIGHT_SHRINKAGE 4

#define RESERVED_SLOTS 64
#define RESERVED_SLOTS_UNDER_LIMIT 8

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { 0 };
	SYSCALL(getrlimit, resource, &limit);
	return limit.rlim_cur;
}

unsigned slot_memory_shrinkage(void)
{
	static unsigned shrinkage;
	if (!shrinkage)
		shrinkage = limit_of(RLIMIT_AS) < TIGHT_ADDRESS_SPACE ? TIGHT_SHRINKAGE : 1;
	return shrinkage;
}

static void unmap_tail(struct slot *slot, uint64_t start, uint64_t end)
{
	start += (end - start) / slot_memory_shrinkage();
	if (start < end)
		pages_unmap((char *)slot + start, end - start);
}

// Translated code has the tables' offsets in it, so they stay where they are, with holes between.
static void shrink_slots(const struct slot_group *group, char *start, uint64_t size)
{
	for (char *memory = start; memory < start + size; memory += group->slot_size) {
		struct slot *slot = (struct slot *)(memory + group->slot_offset);
		unmap_tail(slot, SLOT_COUNTERS, SLOT_ARCS);
		unmap_tail(slot, SLOT_ARCS, SLOT_FRAMES);
	}
}

static uint64_t frame_space_for(unsigned group)
{
	uint64_t space = limit_of(RLIMIT_AS), stack = group ? 0 : limit_of(RLIMIT_STACK);
	uint64_t usual = MIN(space / USUAL_SHARES, USUAL_FRAME_SPACE);
	uint64_t for_stack = MIN(MIN(stack, MOST_FRAME_SPACE / 4) * 4, space / FIRST_THREAD_SHARES);
	return align_up(MAX(MAX(usual, for_stack), LEAST_FRAME_SPACE), HUGE_PAGE_SIZE);
}

static uint32_t slot_offset(void)
{
	return settings_slot_offset(&session->settings);
}

static char *refuse(struct slot_memory *memory, const char *problem)
{
	memory->problem = problem;
	return NULL;
}

static uint64_t size_of_group(const struct slot_memory *memory, unsigned group)
{
	return memory->groups[group].slot_size * slot_group_length(group);
}

static bool announce_group(const struct slot_memory *memory)
{
	memory->owner->groups[memory->group_count] = memory->groups[memory->group_count];
	memory->owner->mailbox.attach_slots.group_count = memory->group_count + 1;
	return collector_request_through(memory->owner, REQUEST_ATTACH_SLOTS) == 0;
}

static char *share_group(struct slot_memory *memory, struct slot_group *group, uint64_t size)
{
	if (!collector_is_in_reach())
		return refuse(memory, "the process has moved to another IPC namespace");
	session->unmarked_size = size;
	long error, segment = SYSCALL(shmget, IPC_PRIVATE, size, IPC_CREAT | SHM_NORESERVE | 0600);
	if (segment < 0)
		return refuse(memory, "System V shared memory is refused or used up (see "
				      "kernel.shmmax and kernel.shmmni)");
	char *start = segment_attach(segment, size, &error);
	SYSCALL(shmctl, segment, IPC_RMID, 0);
	session->unmarked_size = 0;
	if (!start)
		return refuse(memory, "the address space is used up (see `ulimit -v`)");
	group->segment = (int32_t)segment;
	if (!memory->owner || announce_group(memory)) {
		shrink_slots(group, start, size);
		return start;
	}
	pages_unmap(start, size);
	return refuse(memory, "the collector cannot attach more memory (see `ulimit -v`)");
}

static bool add_group(struct slot_memory *memory)
{
	unsigned group = memory->group_count;
	if (group == MAX_SLOT_GROUPS)
		return refuse(memory, "the process has a million threads");
	uint32_t offset = settings_group_offset(&session->settings, group);
	memory->groups[group] =
		(struct slot_group){ -1, offset, offset + SLOT_FRAMES + frame_space_for(group) };
	uint64_t size = size_of_group(memory, group);
	memory->problem = "the address space is used up (see `ulimit -v` and `ulimit -d`)";
	memory->starts[group] = memory->is_private
					? pages_try_map(size)
					: share_group(memory, &memory->groups[group], size);
	memory->group_count += !!memory->starts[group];
	return memory->starts[group];
}

struct slot *slot_memory_get(struct slot_memory *memory, uint32_t index, uint64_t *size)
{
	unsigned group = slot_group_of(index);
	while (memory->group_count <= group)
		if (!add_group(memory))
			return NULL;
	*size = memory->groups[group].slot_size - memory->groups[group].slot_offset;
	return slot_in_group(&memory->groups[group], memory->starts[group], index);
}

void slot_memory_reserve(struct slot_memory *memory, uint32_t slots_in_use)
{
	uint64_t size;
	uint32_t more =
		limit_of(RLIMIT_AS) == RLIM_INFINITY ? RESERVED_SLOTS : RESERVED_SLOTS_UNDER_LIMIT;
	if (!memory->is_private)
		slot_memory_get(memory, slots_in_use + more - 1, &size);
}

void slot_memory_release(struct slot_memory *memory)
{
	while (memory->group_count) {
		char *start = memory->starts[--memory->group_count];
		// Other mappings may lie in a segment's holes.
		if (SYSCALL(shmdt, start) != 0)
			pages_unmap(start, size_of_group(memory, memory->group_count));
	}
}

struct slot *slot_memory_map_private(uint64_t size)
{
	return (struct slot *)((char *)pages_map(slot_offset() + size) + slot_offset());
}

void slot_memory_unmap_private(struct slot *slot, uint64_t size)
{
	pages_unmap((char *)slot - slot_offset(), slot_offset() + size);
}
