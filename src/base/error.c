#include "base/error.h"

#include "base/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct error {
	char text[8192];
};

static struct error *format_error(int number, const char *format, va_list arguments)
{
	struct error *error = allocate(1, sizeof(*error));
	vsnprintf(error->text, sizeof(error->text), format, arguments);
	size_t length = strlen(error->text);
	if (number)
		snprintf(error->text + length, sizeof(error->text) - length, ": %s",
			 strerror(number));
	return error;
}

struct error *error_new(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = format_error(0, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_from_errno(const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	struct error *error = format_error(errno, format, arguments);
	va_end(arguments);
	return error;
}

const char *error_text(const struct error *error)
{
	return error->text;
}

void error_free(struct error *error)
{
	free(error);
}
