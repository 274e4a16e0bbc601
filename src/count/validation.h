// The program can write to its session, by a wild pointer for one. These functions check the
// indexes there before the collector follows them.
#pragma once

#include "channel/heap.h"
#include "count/tally.h"
#include "launch/client.h"

struct error *validate_tables(const struct client *client);

// The tables are valid, and the slot is one of shared_session_slot_count().
struct error *validate_slot(const struct client *client, uint32_t index);

// After the other two, for a set that is not empty. The settings are the collector's own.
struct error *validate_call_stacks(const struct client *client, const struct slot_set *set,
				   const struct session_settings *settings);

// After the call stacks, of which there are so many.
struct error *validate_heap(const struct client *client, const struct heap_table *table,
			    uint32_t call_stacks);
