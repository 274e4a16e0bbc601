// Runs a program on the translator, which then records its calls in place of hooks.
//
// The engine asks for plans, and for the sessions of children. Threads of the trace's collector
// answer.
#pragma once

#include "trace/collector.h"

// Makes the engine's settings, for a trace whose channel is in that segment.
struct error *translated_prepare(int channel_segment, struct session_settings *out);

// In the collector: starts to serve the program's session, and puts its segment in the job's
// status.
struct error *translated_start_serving(const struct trace_job *job);
