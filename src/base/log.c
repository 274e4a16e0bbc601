#include "base/log.h"

#include "base/memory.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static bool is_quiet;
static const char *line_prefix = "everycall: ";

void log_set_prefix(const char *prefix)
{
	line_prefix = prefix;
}

void log_set_quiet(bool quiet)
{
	is_quiet = quiet;
}

bool log_is_quiet(void)
{
	return is_quiet;
}

static void print_line(const char *label, const char *message)
{
	CLEANUP(free_memory) char *line = text_printable(message);
	fprintf(stderr, "%s%s%s\n", line_prefix, label, line);
}

static void print_formatted(const char *label, const char *format, va_list arguments)
{
	char message[8192];
	vsnprintf(message, sizeof(message), format, arguments);
	print_line(label, message);
}

void log_note(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	if (!is_quiet)
		print_formatted("", format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	print_formatted("warning: ", format, arguments);
	va_end(arguments);
}

void log_error(struct error *error)
{
	print_line("", error_text(error));
	error_free(error);
}
