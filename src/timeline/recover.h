// Makes what it can of a trace that is cut off, damaged or still being written.
#pragma once

#include "timeline/search.h"

// Indexes the intact chunks anew, in memory, and adds notes on what is missing. The catalog is the
// file's last one if `has_catalog`, and otherwise empty.
struct error *recover_trace(struct trace_source *source, bool has_catalog);
