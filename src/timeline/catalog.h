// All of a trace but its events: names, threads, snapshots and how it was recorded.
//
// Events refer to functions and tracks by their index here. No text is NULL; an unknown one is
// empty. A text holds whatever bytes the program or its symbols had.
#pragma once

#include "base/array.h"
#include "timeline/bytes.h"
#include "timeline/event.h"

#define NO_MODULE UINT32_MAX

// An ELF file, however many processes loaded it and wherever they did.
struct trace_module {
	char *path;
	char *build_id;	     // In hexadecimal.
	uint64_t start, end; // The link-time addresses of its segments.
	bool is_pic;
};

// Function 0 is never entered. In a call tree that has outgrown its limit, it stands for the
// callers that were left out.
#define ELIDED_CALLERS 0

struct trace_function {
	char *name;	  // Demangled.
	char *symbol;	  // As the linker has it; empty for a block of <everycall.h>.
	char *file;	  // Its source.
	uint32_t line;	  // Of its first instruction.
	uint32_t module;  // Or NO_MODULE.
	uint64_t address; // Of its entry, at link time; 0 for a block.
	uint64_t muted;	  // When --mute-hot stopped recording it; or 0.
};

// The record of the file that holds a stretch of one track.
struct stretch {
	uint64_t offset;
	uint64_t start, end;
	uint32_t least_depth; // The fewest calls that are open in it.
	uint32_t level;	      // 0 for a chunk of events; above that, a node of the index.
};

// The calls on one stack. A thread has one track, and one more for each fiber that it starts.
// After exec, a process has new tracks.
struct trace_track {
	uint32_t pid, tid;
	uint32_t fiber;	     // 0 for the thread's own stack; fibers count from 1 in a process.
	uint32_t depth;	     // The most calls that were open at once.
	char *name;	     // The thread's.
	char *command;	     // The process's.
	struct stretch root; // Its times are the track's. With an offset of 0, the track is empty.
};

// What the flight recorder saved, and why.
struct trace_snapshot {
	uint64_t time;
	char *reason;
	struct timed_call call; // The one that triggered it, if its duration is not 0.
};

enum trace_flags {
	TRACED_BY_TRANSLATOR = 1,
	TRACED_SOME_FUNCTIONS = 2, // Not all functions of the program's own files were recorded.
	TRACED_SWITCHES = 4,	   // Without it, there are no blocked or preempted pauses.
};

struct trace_run {
	char *command;
	uint64_t epoch_start;	  // The trace's beginning, in nanoseconds since 1970.
	uint64_t monotonic_start; // The same by CLOCK_MONOTONIC.
	uint64_t lost_events;
	uint64_t call_cost;   // What recording adds to a call, in picoseconds; 0 if unknown.
	uint64_t min_time;    // Shorter calls were left out.
	uint64_t flight_size; // Or 0.
	uint32_t flags;
	uint32_t ending; // The program's status as wait() gives it, plus 1; or 0 if unknown.
};

struct catalog {
	struct trace_run run;
	ARRAY_OF(struct trace_module) modules;
	ARRAY_OF(struct trace_function) functions;
	ARRAY_OF(struct trace_track) tracks;
	ARRAY_OF(struct trace_snapshot) snapshots;
	ARRAY_OF(char *) notes;		 // Sentences that whoever reads the numbers should see.
	ARRAY_OF(char *) argument_names; // As in `trace --args`.
};

void catalog_init(struct catalog *catalog, const char *command);
void catalog_free(struct catalog *catalog);

// Takes the text. A sentence is kept once, however often it is given.
void catalog_note(struct catalog *catalog, char *sentence);

// How many entries of each list there are, or have been written.
struct catalog_counts {
	size_t modules, functions, tracks, snapshots, notes, argument_names;
	uint64_t lost_events;
};

struct catalog_counts catalog_counts(const struct catalog *catalog);

// Encodes the run, and each list from that entry on. Decoding adds or replaces entries.
void catalog_encode(const struct catalog *catalog, struct catalog_counts from, struct bytes *out);
bool catalog_decode(const struct bytes *bytes, struct catalog *catalog);

void stretch_encode(const struct stretch *stretch, struct bytes *out);
struct stretch stretch_decode(struct byte_reader *reader);
