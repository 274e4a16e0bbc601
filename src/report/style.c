#include "report/style.h"

#include "base/memory.h"
#include "base/text.h"
#include "profile/short_name.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 120
#define LEAST_WIDTH 40
#define MARKDOWN_WIDTH 180
#define LONGEST_PARAGRAPH 4096

static const char *setting(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

static size_t detect_width(void)
{
	struct winsize terminal = { 0 };
	ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal);
	const char *columns = setting("COLUMNS") ?: "";
	uint64_t width = terminal.ws_col;
	text_read_decimal(&columns, &width);
	return width ? MAX(width, LEAST_WIDTH) : USUAL_WIDTH;
}

struct style style_detect(enum output_format format)
{
	const char *locale = setting("LC_ALL") ?: setting("LC_CTYPE") ?: setting("LANG") ?: "";
	if (format != OUTPUT_TEXT)
		return (struct style){ stdout, format,
				       format == OUTPUT_MARKDOWN ? MARKDOWN_WIDTH : SIZE_MAX,
				       .has_unicode = true };
	return (struct style){
		stdout,
		format,
		detect_width(),
		isatty(STDOUT_FILENO) && !setting("NO_COLOR") &&
			strcmp(setting("TERM") ?: "", "dumb") != 0,
		strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8"),
	};
}

void style_put(const struct style *style, enum tint tint, const char *text)
{
	static const int codes[] = {
		[TINT_BOLD] = 1, [TINT_FAINT] = 2, [TINT_RED] = 31, [TINT_GREEN] = 32
	};
	if (tint && style->has_color && *text)
		fprintf(style->out, "\033[%dm%s\033[0m", codes[tint], text);
	else
		fputs(text, style->out);
}

static void put_repeated(FILE *out, char c, size_t count)
{
	while (count--)
		fputc(c, out);
}

void style_put_code(const struct style *style, const char *text)
{
	size_t longest_run = 0;
	for (const char *c = text; (c = strchr(c, '`')); c += strspn(c, "`"))
		longest_run = MAX(longest_run, strspn(c, "`"));
	put_repeated(style->out, '`', longest_run + 1);
	put_repeated(style->out, ' ', longest_run != 0);
	for (const char *c = text; *c; c++) {
		// Renderers differ on whether a backslash before an escaped bar undoes the escape.
		if (c[0] == '\\' && c[1] == '|')
			fputs("\\x5c", style->out);
		else
			fprintf(style->out, *c == '|' ? "\\%c" : "%c", *c);
	}
	put_repeated(style->out, ' ', longest_run != 0);
	put_repeated(style->out, '`', longest_run + 1);
}

static void put_prose(FILE *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '<' || *c == '>' || *c == '&')
			fputs(*c == '<' ? "&lt;" : *c == '>' ? "&gt;" : "&amp;", out);
		else
			fprintf(out, strchr("\\`*_[]#|~$@", *c) ? "\\%c" : "%c", *c);
	}
}

static char *printable_line(const char *format, va_list arguments)
{
	char line[LONGEST_PARAGRAPH];
	vsnprintf(line, sizeof(line), format, arguments);
	return text_printable(line);
}

void style_heading(const struct style *style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEANUP(free_memory) char *whole = printable_line(format, arguments);
	va_end(arguments);
	CLEANUP(free_memory) char *line = short_text(whole, style->width);
	if (style->format == OUTPUT_TEXT) {
		style_put(style, TINT_BOLD, line);
		fputc('\n', style->out);
	} else if (style->format == OUTPUT_MARKDOWN) {
		fputs("### ", style->out);
		put_prose(style->out, line);
		fputs("\n\n", style->out);
	}
}

static void put_wrapped(const struct style *style, const char *text)
{
	while (*text) {
		size_t length = text_fitting_length(text, style->width);
		const char *blank = text[length] ? memrchr(text, ' ', length + 1) : NULL;
		length = blank && blank > text ? (size_t)(blank - text) : length;
		fprintf(style->out, "%.*s\n", (int)length, text);
		text += length + strspn(text + length, " ");
	}
}

void style_paragraph(const struct style *style, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	CLEANUP(free_memory) char *line = printable_line(format, arguments);
	va_end(arguments);
	if (style->format == OUTPUT_TEXT) {
		put_wrapped(style, line);
	} else if (style->format == OUTPUT_MARKDOWN) {
		put_prose(style->out, line);
		fputs("\n\n", style->out);
	}
}

void style_blank_line(const struct style *style)
{
	if (style->format == OUTPUT_TEXT)
		fputc('\n', style->out);
}
