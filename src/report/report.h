// The views of `everycall report`. Each prints in any format.
#pragma once

#include "base/error.h"
#include "profile/graph.h"
#include "report/table.h"

struct report {
	const struct graph *graph;
	const struct style *style;
	size_t event;
	enum ranking ranking;
	size_t top;	    // SIZE_MAX for all.
	bool shows_startup; // The frames above main().
};

void report_rows(const struct report *report);
void report_bencher(const struct report *report); // The graph is by benchmark.

struct tree_request {
	double least_share; // Of the total, from 0 to 1.
	size_t most_levels; // SIZE_MAX for all.
	bool is_inverted;
};

struct error *report_tree(const struct report *report, const struct tree_request *request);

// These two take a flag for each row of a graph by function.
void report_callers(const struct report *report, const bool *is_chosen);

struct annotation {
	bool by_instruction;
	const text_list *source_directories;
};

void report_annotated(const struct report *report, const bool *is_chosen,
		      const struct annotation *annotation);

// What the views share.

typedef ARRAY_OF(uint32_t) row_list;

// The first rows by rank, of those with a flag or, with no flags, of all. The caller frees them.
row_list report_rank(const struct report *report, const bool *is_chosen, size_t most);

// Flags the rows to leave out, which only start the program or a thread. The caller frees them.
bool *report_find_startup(const struct report *report);

// What ran, and its totals.
void report_begin(const struct report *report);
void report_end(const struct report *report);

// A function's name and costs, above a table about it.
void report_introduce(const struct report *report, uint32_t row);

// Beside a format for programs, notes go to standard error.
void print_note(const struct style *style, const char *prefix, const char *text);
void print_notes(const struct style *style, const char *prefix, const struct profile *profile);

// Adds a cell with calls of the row, which is empty for an inlined function.
void report_add_calls(struct table *table, const struct row *row, uint64_t calls);

// Adds a cell with the row's name, and marks an inlined function.
struct cell *report_add_name(struct table *table, const struct row *row);

enum unit event_unit(const struct profile *profile, size_t event);

// The base name of the object, or of the file if that is all that is known.
const char *short_origin(const char *object, const char *file);

// Adds an amount of the report's event, and its share of the total.
void report_add_cost(const struct report *report, struct table *table, uint64_t amount);
