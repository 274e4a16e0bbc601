// Writes CTF 1.8 with LTTng's event names and contexts, for babeltrace2 and Trace Compass.
#pragma once

#include "formats/excerpt.h"

// The directory appears whole or not at all. It may replace an empty one, or an earlier export.
struct error *ctf_write(const char *directory, struct excerpt *excerpt);
