// A table of functions as the contents of a cache entry.
#pragma once

#include "base/disk_cache.h"
#include "symbols/functions.h"

void saved_functions_write(struct cache_entry *entry, const struct functions *functions);

// The names point into the entry.
void saved_functions_read(const struct cache_entry *entry, struct functions *out);
