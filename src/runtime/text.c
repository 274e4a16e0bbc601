#include "runtime/text.h"

#include <errno.h>
#include <stdbool.h>

struct output {
	char *next, *last;
};

static void put(struct output *output, char c)
{
	if (output->next < output->last)
		*output->next++ = c;
}

static void put_number(struct output *output, unsigned long value, unsigned base)
{
	if (value >= base)
		put_number(output, value / base, base);
	put(output, "0123456789abcdef"[value % base]);
}

size_t text_vformat(char *out, size_t size, const char *format, va_list arguments)
{
	struct output output = { out, out + size - 1 };
	for (; *format; format++) {
		if (*format != '%') {
			put(&output, *format);
			continue;
		}
		bool wide = *++format == 'l';
		format += wide;
		if (*format == 's') {
			for (const char *c = va_arg(arguments, const char *); *c; c++)
				put(&output, *c);
			continue;
		}
		long value = wide ? va_arg(arguments, long) : va_arg(arguments, int);
		if (*format == 'd' && value < 0) {
			put(&output, '-');
			value = -value;
		}
		put_number(&output, value, *format == 'x' ? 16 : 10);
	}
	*output.next = 0;
	return output.next - out;
}

size_t text_format(char *out, size_t size, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	size_t length = text_vformat(out, size, format, arguments);
	va_end(arguments);
	return length;
}

const char *text_after(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return text;
}

const char *text_find(const char *text, const char *part)
{
	for (; *text; text++)
		if (text_after(text, part))
			return text;
	return NULL;
}

const char *text_base_name(const char *path)
{
	const char *name = path;
	for (; *path; path++)
		if (*path == '/')
			name = path + 1;
	return name;
}

long text_number(const char **text)
{
	unsigned long value = 0;
	for (; **text >= '0' && **text <= '9'; ++*text)
		value = value * 10 + (**text - '0');
	return (long)value;
}

unsigned long text_hexadecimal(const char **text)
{
	unsigned long value = 0;
	for (;; ++*text) {
		if (**text >= '0' && **text <= '9')
			value = value * 16 + (**text - '0');
		else if (**text >= 'a' && **text <= 'f')
			value = value * 16 + (**text - 'a' + 10);
		else
			return value;
	}
}

const char *text_skip_words(const char *text, unsigned count)
{
	for (;; count--) {
		while (*text == ' ' || *text == '\t')
			text++;
		if (!count)
			return text;
		while ((unsigned char)*text > ' ')
			text++;
	}
}

const char *text_next_line(const char *text)
{
	while (*text && *text++ != '\n')
		;
	return text;
}

const char *text_of_error(long error)
{
	switch (-error) {
	case ENOENT:
		return "no such file";
	case EACCES:
	case EPERM:
		return "permission denied";
	case ENOTDIR:
		return "part of the path is not a directory";
	case ELOOP:
		return "too many links";
	case ENAMETOOLONG:
		return "the name is too long";
	case ENOMEM:
		return "out of memory or address space";
	case ENOSPC:
		return "a system limit was reached";
	case EEXIST:
		return "the address is taken";
	case EMFILE:
	case ENFILE:
		return "too many open files";
	default:
		return "the system refused";
	}
}
