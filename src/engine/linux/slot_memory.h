// The memory of a session's slots, which comes in groups. The engine's lock guards it.
#pragma once

#include "channel/session.h"

struct slot_memory {
	struct session *owner; // NULL while a forked child is yet to get its session.
	bool is_private;       // The session has no collector.
	unsigned group_count;
	char *starts[MAX_SLOT_GROUPS];
	struct slot_group groups[MAX_SLOT_GROUPS];
	const char *problem; // Why the last slot could not be had.
};

// Under a tight limit on address space, slots have only the first part of their counters and arcs.
// This is how many times smaller those tables then are; otherwise 1.
unsigned slot_memory_shrinkage(void);

// Returns NULL if there is no room for the slot. *size is how much lies from its address up.
struct slot *slot_memory_get(struct slot_memory *memory, uint32_t index, uint64_t *size);

// Makes groups for some more threads. The collector cannot attach one that is made in another IPC
// namespace.
void slot_memory_reserve(struct slot_memory *memory, uint32_t slots_in_use);

void slot_memory_release(struct slot_memory *memory);

// A slot that no collector sees.
struct slot *slot_memory_map_private(uint64_t size);
void slot_memory_unmap_private(struct slot *slot, uint64_t size);
