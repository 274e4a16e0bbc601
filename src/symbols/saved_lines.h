// All the lines of a file as the contents of a cache entry, with no inlined functions. Unpacking
// and indexing the C library's would take longer than a short program runs.
#pragma once

#include "base/disk_cache.h"
#include "symbols/lines.h"

// Reads every unit. Writes nothing if one is damaged, so that the warning comes again.
void saved_lines_write(struct cache_entry *entry, struct lines *lines,
		       const struct debug_info *info);

// The file's name points into the entry.
struct source_line saved_lines_find(const struct cache_entry *entry, uint64_t address);
