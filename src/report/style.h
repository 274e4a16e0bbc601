// How output is to look: its format, and what the terminal can show.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

enum output_format {
	OUTPUT_TEXT,
	OUTPUT_MARKDOWN,
	// The rest are for programs.
	OUTPUT_CSV,
	OUTPUT_JSON,
	OUTPUT_BENCHER,
};

struct style {
	FILE *out;
	enum output_format format;
	size_t width; // SIZE_MAX leaves names whole.
	bool has_color, has_unicode;
};

// For standard output. The width is COLUMNS, or the terminal's; colour honours NO_COLOR.
struct style style_detect(enum output_format format);

static inline bool style_is_for_people(const struct style *style)
{
	return style->format == OUTPUT_TEXT || style->format == OUTPUT_MARKDOWN;
}

enum tint {
	TINT_NONE,
	TINT_BOLD,
	TINT_FAINT,
	TINT_RED,
	TINT_GREEN,
};

// Writes printable text, in colour if there is any.
void style_put(const struct style *style, enum tint tint, const char *text);

// Writes printable text so that Markdown takes all of it literally, in a table too.
void style_put_code(const struct style *style, const char *text);

// Each writes a line or paragraph for people, which may hold users' text. In CSV and JSON they
// write nothing. A heading is cut to the width, and a paragraph is wrapped.
void style_heading(const struct style *style, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void style_paragraph(const struct style *style, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
void style_blank_line(const struct style *style);
