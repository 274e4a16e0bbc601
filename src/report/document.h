// The JSON that every view of a report begins with.
#pragma once

#include "report/report.h"

// Writes the totals, the rows, and the arcs between them that have a chosen row at either end; with
// no flags, all of those. A view may add its own members. Returns each row's id, or NO_ROW, for the
// caller to free.
uint32_t *document_begin(const struct report *report, const row_list *rows, const bool *is_chosen);
void document_end(const struct report *report);

// Each writes a comma and a member.
void document_text(FILE *out, const char *key, const char *text);
void document_number(FILE *out, const char *key, __int128 number);
void document_amounts(const struct report *report, const char *key, const uint64_t *amounts);

// What stands before an item of a list.
static inline const char *document_separator(bool is_first)
{
	return is_first ? "\n  " : ",\n  ";
}

void document_notes(FILE *out, const struct profile *const *profiles, size_t count);
void document_notes_after(FILE *out, const struct names *first,
			  const struct profile *const *profiles, size_t count);
