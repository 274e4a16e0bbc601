// Tells the user why the recorder has missed some calls.
#pragma once

#include "channel/trace.h"
#include "timeline/catalog.h"

// Warns of each enum trouble that a process has reported, and notes it in the trace.
void troubles_report(const struct trace_channel *channel, struct catalog *catalog);
