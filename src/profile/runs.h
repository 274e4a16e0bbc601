// The runs that a profile's parts belong to: what to call them, how they were made, how they ended.
//
// A *run* is one command with its children and dumps. A *benchmark* is a run as its file names it.
#pragma once

#include "profile/profile.h"

// The name of the benchmark that a file belongs to: "parse" for "new/parse.out.4711".
char *runs_benchmark_of_file(const char *path);

// Gives all parts of a run the benchmark of its first process, whatever their own files are called.
void runs_share_benchmarks(struct profile *profile);

// Whether an ending, such as "was killed by SIGSEGV", tells of a signal.
bool runs_is_killed(const char *ending);

// What some parts say about their runs. Each text is the profile's, or NULL if it is unknown.
struct run_facts {
	const struct part *first; // A part of the process that was started first.
	const char *ending;	  // How that process ended; of several endings, a killing.
	const char *child_crash;  // The ending of another process that died of a fault.
	const char *options;	  // Those that change counts, with a newline after each.
	bool has_several_runs, has_mixed_options;
};

// A zeroed struct has no parts yet.
void runs_add_part(struct run_facts *facts, const struct profile *profile, const struct part *part);

struct run_facts runs_of_profile(const struct profile *profile);

// Adds a note on each benchmark that was cut short.
void runs_add_notes(struct profile *profile);

// Adds a sentence for each option that differs between two of `run_facts.options`.
void runs_compare_options(const char *old, const char *new, struct names *sentences);
