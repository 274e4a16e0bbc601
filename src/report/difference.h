// The output of `everycall diff`.
#pragma once

#include "report/gate.h"
#include "report/table.h"

struct difference_report {
	const struct comparison *comparison;
	const struct style *style;
	size_t top;		       // SIZE_MAX for all.
	const struct verdict *verdict; // NULL if there is no gate.
	const char *callers; // A pattern for the functions to explain; NULL for the most changed.
};

// Also logs why the gate fails, if it does.
void difference_print(const struct difference_report *report);

// What the files difference*.c share.

static inline unsigned difference_failures(const struct difference_report *report,
					   const struct change_set *set)
{
	return report->verdict ? verdict_causes(report->verdict, report->comparison, set) : 0;
}

// Prints the largest changes of the set's rows.
void difference_print_changes(const struct difference_report *report, const struct change_set *set,
			      size_t most);

enum unit difference_unit(const struct difference_report *report);
void difference_add_change(struct table *table, __int128 change, enum unit unit);
void difference_add_calls(struct table *table, const uint64_t calls[SIDES]);

// Adds the cells with the change of a set's total, its percentage, and the old and the new total.
void difference_add_totals(const struct difference_report *report, const struct change_set *set,
			   struct table *table);

// Both do nothing unless both sides have stacks. The second writes a member of the JSON.
void difference_print_callers(const struct difference_report *report);
void difference_put_callers(const struct difference_report *report);

void difference_print_parts(const struct difference_report *report);
void difference_print_json(const struct difference_report *report);
void difference_print_csv(const struct difference_report *report);
