// --cacheuse: how well each line was used while a cache held it.
//
// That is known when the line leaves, and is then charged to the instruction that loaded it. Every
// access matters, so this is a plain model of all three caches, and the process's threads share it.
#pragma once

#include "probes/simulation/last_level.h"
#include "probes/simulation/sites.h"

void line_use_start(void); // Again whenever instrumentation starts.

enum reach line_use_access(struct slot *slot, const struct access_site *site, uint64_t address,
			   unsigned size);
