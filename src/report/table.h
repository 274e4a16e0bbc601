// A table in text, Markdown or CSV. Whatever its cells hold stays text.
#pragma once

#include "base/array.h"
#include "report/style.h"

enum column_kind {
	COLUMN_NUMBER,
	COLUMN_BAR,
	// The rest hold users' text. Those after the first share the width that is left over.
	COLUMN_LABEL, // Short, with a width of its own.
	COLUMN_FUNCTION,
	COLUMN_PATH,
	COLUMN_TEXT,
};

enum unit {
	UNIT_COUNT,
	UNIT_TIME, // Nanoseconds.
	UNIT_BYTES,
};

struct column {
	char *title;
	enum column_kind kind;
	// Where room is short, the column with the highest is dropped first. One with 0 stays.
	unsigned spare;
	size_t width, deepest_indent;
	bool is_dropped;
};

struct cell {
	char *text;
	unsigned indent;
	enum tint tint;
	const char *mark; // Follows the text for people, however that is shortened; or NULL.
};

// Only the style need be set.
struct table {
	const struct style *style;
	ARRAY_OF(struct column) columns;
	ARRAY_OF(struct cell) cells; // Row by row.
};

void table_column(struct table *table, const char *title, enum column_kind kind, unsigned spare);

// Each adds the next cell, which lives until the one after it is added.
struct cell *table_cell(struct table *table, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
struct cell *table_text(struct table *table, const char *text);
struct cell *table_amount(struct table *table, uint64_t amount, enum unit unit);
struct cell *table_change(struct table *table, __int128 change, enum unit unit); // With its sign.
struct cell *table_percent(struct table *table, uint64_t part, uint64_t whole);
struct cell *table_bar(struct table *table, uint64_t part, uint64_t whole);

// Prints the table, and frees it.
void table_print(struct table *table);

// For people: "1,234", "1.23 us" or "1.21 KiB".
#define AMOUNT_SIZE 32
const char *amount_format(uint64_t amount, enum unit unit, char buffer[AMOUNT_SIZE]);
