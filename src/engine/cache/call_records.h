// Makes arcs, and keeps what the engine and translated code know of each. See cache.h for the rest.
#pragma once

#include <stdint.h>

void call_records_start(void);
uint32_t call_records_capacity(void);
