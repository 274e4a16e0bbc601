// Finds fragments by the page of their code, and takes them out of use. See cache.h for the rest.
#pragma once

#include <stdint.h>

void invalidation_add(uint32_t fragment);
void invalidation_forget(void);
