#include "report/table.h"

#include "base/byte_size.h"
#include "base/duration.h"
#include "base/text.h"
#include "profile/distinct_names.h"
#include "profile/profile.h"
#include "profile/short_name.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#define GAP 2
#define BAR_WIDTH 8
#define WIDEST_LABEL 24
#define WANTED_NAME_WIDTH 34
#define WANTED_INDENT 24
#define LEAST_NAME_WIDTH 12

void table_column(struct table *table, const char *title, enum column_kind kind, unsigned spare)
{
	ARRAY_ADD(table->columns, { text_printable(title), kind, spare });
}

struct cell *table_text(struct table *table, const char *text)
{
	ARRAY_ADD(table->cells, { text_printable(text) });
	return &table->cells.items[table->cells.count - 1];
}

struct cell *table_cell(struct table *table, const char *format, ...)
{
	struct text_stream stream;
	va_list arguments;
	va_start(arguments, format);
	vfprintf(text_stream_open(&stream), format, arguments);
	va_end(arguments);
	CLEANUP(free_memory) char *text = text_stream_close(&stream);
	return table_text(table, text);
}

const char *amount_format(uint64_t amount, enum unit unit, char buffer[AMOUNT_SIZE])
{
	if (unit == UNIT_BYTES)
		return byte_size_format(amount, buffer);
	return unit == UNIT_TIME ? duration_format(amount, buffer) : text_grouped(amount, buffer);
}

static struct cell *add_number(struct table *table, const char *sign, uint64_t amount,
			       enum unit unit)
{
	char digits[AMOUNT_SIZE], text[AMOUNT_SIZE + 1];
	if (style_is_for_people(table->style))
		snprintf(text, sizeof(text), "%s%s", sign, amount_format(amount, unit, digits));
	else
		snprintf(text, sizeof(text), "%s%" PRIu64, *sign == '-' ? sign : "", amount);
	return table_text(table, text);
}

struct cell *table_amount(struct table *table, uint64_t amount, enum unit unit)
{
	return add_number(table, "", amount, unit);
}

struct cell *table_change(struct table *table, __int128 change, enum unit unit)
{
	unsigned __int128 size = change < 0 ? -change : change;
	const char *sign = change < 0 ? "-" : "+";
	return add_number(table, change ? sign : "", MIN(size, UINT64_MAX), unit);
}

struct cell *table_percent(struct table *table, uint64_t part, uint64_t whole)
{
	return table_cell(table, "%.1f%%", percent_of(part, whole));
}

struct cell *table_bar(struct table *table, uint64_t part, uint64_t whole)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	double share = whole ? (double)MIN(part, whole) / (double)whole : 0;
	char bar[BAR_WIDTH * sizeof("█")] = "", *end = bar;
	for (int left = (int)(share * BAR_WIDTH * 8 + 0.5); left > 0; left -= 8)
		end = stpcpy(end, table->style->has_unicode ? eighths[MIN(left, 8)]
				  : left >= 4		    ? "#"
							    : "");
	return table_text(table, bar);
}

static bool is_flexible(const struct column *column)
{
	return column->kind > COLUMN_LABEL;
}

static size_t width_of_mark(const struct cell *cell)
{
	return cell->mark ? 1 + strlen(cell->mark) : 0;
}

static void measure(struct table *table)
{
	ARRAY_FOR_EACH(column, table->columns)
		column->width = columns_of(column->title);
	for (size_t i = 0; i < table->cells.count; i++) {
		struct column *column = &table->columns.items[i % table->columns.count];
		const struct cell *cell = &table->cells.items[i];
		size_t width = cell->indent + columns_of(cell->text) + width_of_mark(cell);
		if (column->kind == COLUMN_LABEL && table->style->width != SIZE_MAX)
			width = MIN(width, WIDEST_LABEL);
		column->width = MAX(column->width, width);
		column->deepest_indent = MAX(column->deepest_indent, cell->indent);
	}
	ARRAY_FOR_EACH(column, table->columns)
		column->is_dropped = !column->width;
}

static size_t width_within(const struct column *column, size_t widest_name)
{
	size_t indent = MIN(column->deepest_indent, MIN(widest_name, WANTED_INDENT));
	return is_flexible(column) ? MIN(column->width, widest_name + indent) : column->width;
}

static size_t width_with(const struct table *table, size_t widest_name)
{
	size_t width = 0;
	ARRAY_FOR_EACH(column, table->columns)
		if (!column->is_dropped)
			width += (width ? GAP : 0) + width_within(column, widest_name);
	return width;
}

static void fit(struct table *table)
{
	size_t room = table->style->width;
	while (width_with(table, WANTED_NAME_WIDTH) > room) {
		struct column *sparest = NULL;
		ARRAY_FOR_EACH(column, table->columns)
			if (!column->is_dropped && column->spare > (sparest ? sparest->spare : 0))
				sparest = column;
		if (!sparest)
			break;
		sparest->is_dropped = true;
	}
	if (width_with(table, UINT32_MAX) <= room)
		return;
	size_t widest = LEAST_NAME_WIDTH;
	while (width_with(table, widest + 1) <= room)
		widest++;
	ARRAY_FOR_EACH(column, table->columns) {
		size_t width = width_within(column, widest);
		if (width < column->width)
			column->deepest_indent = MIN(column->deepest_indent,
						     width - MIN(width, 2 * LEAST_NAME_WIDTH));
		column->width = width;
	}
}

static char *shorten(enum column_kind kind, const char *text, size_t room)
{
	if (kind == COLUMN_FUNCTION)
		return short_name(text, room);
	return kind == COLUMN_PATH ? short_path(text, room) : short_text(text, room);
}

static void shorten_column(struct table *table, size_t index)
{
	const struct column *column = &table->columns.items[index];
	size_t rows = table->cells.count / table->columns.count;
	CLEANUP(free_memory) struct shortened *names = allocate(rows, sizeof(*names));
	bool is_any_cut = false;
	for (size_t row = 0; row < rows; row++) {
		const struct cell *cell = &table->cells.items[row * table->columns.count + index];
		size_t room = column->width - MIN(cell->indent, column->deepest_indent);
		room -= MIN(room / 2, width_of_mark(cell));
		names[row] = (struct shortened){ cell->text,
						 shorten(column->kind, cell->text, room), room };
		is_any_cut |= strcmp(cell->text, names[row].text) != 0;
	}
	if (is_any_cut)
		distinct_names_make(names, rows);
	for (size_t row = 0; row < rows; row++) {
		struct cell *cell = &table->cells.items[row * table->columns.count + index];
		free(cell->text);
		CLEANUP(free_memory) char *name = names[row].text;
		cell->text = format_text("%s%s%s", name, cell->mark ? " " : "", cell->mark ?: "");
	}
}

static void put_text_row(const struct table *table, const struct cell *cells)
{
	size_t blanks = 0; // Held back, so that no line ends in them.
	ARRAY_FOR_EACH(column, table->columns) {
		const struct cell *cell = cells++;
		if (column->is_dropped)
			continue;
		size_t indent = MIN(cell->indent, column->deepest_indent);
		const char *text = cell->text;
		size_t used = columns_of(text), slack = column->width - MIN(used, column->width);
		size_t before = column->kind == COLUMN_NUMBER ? slack : MIN(indent, slack);
		blanks += before;
		if (*text) {
			fprintf(table->style->out, "%*s", (int)blanks, "");
			style_put(table->style, cell->tint, text);
			blanks = 0;
		}
		blanks += slack - before + GAP;
	}
	fputc('\n', table->style->out);
}

static void put_markdown_row(const struct table *table, const struct cell *cells)
{
	FILE *out = table->style->out;
	ARRAY_FOR_EACH(column, table->columns) {
		const struct cell *cell = cells++;
		if (column->is_dropped)
			continue;
		size_t indent = MIN(cell->indent, column->deepest_indent);
		const char *text = cell->text;
		fputs("| ", out);
		for (size_t i = 0; i < indent; i++)
			fputs("&nbsp;", out);
		// A title may name an event, which is users' text too.
		bool is_title = cell->text == column->title;
		if (*text && (is_title ? strpbrk(text, "\\`*_[]<>&|") != NULL
				       : column->kind >= COLUMN_LABEL))
			style_put_code(table->style, text);
		else
			fputs(text, out);
		fputc(' ', out);
	}
	fputs("|\n", out);
}

static void put_csv_row(const struct table *table, const struct cell *cells)
{
	FILE *out = table->style->out;
	ARRAY_FOR_EACH(column, table->columns) {
		const char *text = cells++->text, *start = text + strspn(text, " ");
		bool is_number = column->kind == COLUMN_NUMBER && text != column->title;
		// Spreadsheets run what starts like this, and some split at a semicolon.
		bool is_formula = !is_number && *start && strchr("=+-@", *start);
		const char *quote = is_formula || strpbrk(text, ",;\"") ? "\"" : "";
		fprintf(out, "%s%s%s", column == table->columns.items ? "" : ",", quote,
			is_formula ? "'" : "");
		for (const char *c = text; *c; c++) {
			if (*c == '"')
				putc_unlocked('"', out);
			putc_unlocked(*c, out);
		}
		fputs(quote, out);
	}
	fputc('\n', out);
}

static void put_markdown_rule(const struct table *table)
{
	ARRAY_FOR_EACH(column, table->columns)
		if (!column->is_dropped)
			fputs(column->kind == COLUMN_NUMBER ? "|--:" : "|:--", table->style->out);
	fputs("|\n", table->style->out);
}

void table_print(struct table *table)
{
	enum output_format format = table->style->format;
	void (*put_row)(const struct table *, const struct cell *) =
		format == OUTPUT_TEXT	    ? put_text_row
		: format == OUTPUT_MARKDOWN ? put_markdown_row
					    : put_csv_row;
	if (format != OUTPUT_CSV) {
		measure(table);
		fit(table);
		for (size_t i = 0; i < table->columns.count; i++)
			if (table->columns.items[i].kind >= COLUMN_LABEL &&
			    !table->columns.items[i].is_dropped)
				shorten_column(table, i);
	}
	CLEANUP(free_memory) struct cell *titles = allocate(table->columns.count, sizeof(*titles));
	for (size_t i = 0; i < table->columns.count; i++)
		titles[i] = (struct cell){ table->columns.items[i].title, .tint = TINT_BOLD };
	put_row(table, titles);
	if (format == OUTPUT_MARKDOWN)
		put_markdown_rule(table);
	for (size_t i = 0; i < table->cells.count; i += table->columns.count)
		put_row(table, &table->cells.items[i]);
	if (format == OUTPUT_MARKDOWN)
		fputc('\n', table->style->out);

	ARRAY_FOR_EACH(cell, table->cells)
		free(cell->text);
	ARRAY_FOR_EACH(column, table->columns)
		free(column->title);
	free(table->cells.items);
	free(table->columns.items);
}
