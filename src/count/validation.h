// The program can write to its session, by a wild pointer for one. These functions check the
// indexes there before the collector follows them.
#pragma once

#include "launch/client.h"

struct error *validate_tables(const struct client *client);

// The tables are valid, and the slot is one of shared_session_slot_count().
struct error *validate_slot(const struct client *client, uint32_t index);
