#include "recorder/environment.h"

#include "channel/trace.h"
#include "runtime/text.h"

#include <linux/limits.h>

#define MOST_ADDITIONS 4

// An item that a variable must have in its list. The first is the channel's variable, which may
// have any value: the child may be traced by another command.
struct addition {
	const char *name; // Up to and with its equals sign.
	size_t name_length;
	const char *item;
	size_t item_length;
};

static char remembered[3 * PATH_MAX];
static struct addition additions[MOST_ADDITIONS];
static size_t addition_count;

static size_t length_before(const char *text, char end)
{
	size_t length = 0;
	while (text[length] && text[length] != end)
		length++;
	return length;
}

void environment_remember(const char *value)
{
	text_format(remembered, sizeof(remembered), TRACE_CHANNEL_VARIABLE "=%s", value);
	size_t count = 0;
	for (const char *at = remembered; *at && count < MOST_ADDITIONS; at += *at == ':') {
		size_t name_length = length_before(at, '=');
		if (!at[name_length++])
			break;
		const char *item = at + name_length;
		additions[count] = (struct addition){ at, name_length, item,
						      length_before(item, count ? ':' : 0) };
		count++;
		at = item + length_before(item, ':');
	}
	addition_count = count;
}

static bool starts_with(const char *text, const char *start, size_t length)
{
	while (length > 0 && *text == *start)
		text++, start++, length--;
	return length == 0;
}

// The loader goes by the last of several variables with one name.
static char *const *variable_for(char *const *environment, const struct addition *addition)
{
	char *const *found = NULL;
	for (; environment && *environment; environment++)
		if (starts_with(*environment, addition->name, addition->name_length))
			found = environment;
	return found;
}

static bool has_item(char *const *variable, const struct addition *addition)
{
	if (!variable || addition == additions)
		return variable;
	for (const char *at = *variable; *at; at++)
		if (starts_with(at, addition->item, addition->item_length))
			return true;
	return false;
}

static size_t count_variables(char *const *environment)
{
	size_t count = 0;
	while (environment && environment[count])
		count++;
	return count;
}

size_t environment_room(char *const *environment)
{
	size_t size = 0;
	for (const struct addition *addition = additions; addition < additions + addition_count;
	     addition++) {
		char *const *variable = variable_for(environment, addition);
		if (!has_item(variable, addition))
			size += (variable ? length_before(*variable, 0) : addition->name_length) +
				addition->item_length + sizeof(":");
	}
	return size ? size + (count_variables(environment) + MOST_ADDITIONS + 1) * sizeof(char *)
		    : 0;
}

static char *put_bytes(char *out, const char *bytes, size_t size)
{
	while (size-- > 0)
		*out++ = *bytes++;
	return out;
}

// Returns the end of what it has written.
static char *put_variable(char *out, char *const *old, const struct addition *addition)
{
	size_t length = old ? length_before(*old, 0) : addition->name_length;
	out = put_bytes(out, old ? *old : addition->name, length);
	if (length > addition->name_length)
		*out++ = ':';
	return put_bytes(put_bytes(out, addition->item, addition->item_length), "", 1);
}

char *const *environment_complete(char *const *environment, void *room)
{
	size_t count = count_variables(environment);
	char **variables = room, *text = (char *)(variables + count + MOST_ADDITIONS + 1);
	for (size_t i = 0; i < count; i++)
		variables[i] = environment[i];
	for (const struct addition *addition = additions; addition < additions + addition_count;
	     addition++) {
		char *const *old = variable_for(environment, addition);
		if (has_item(old, addition))
			continue;
		variables[old ? (size_t)(old - environment) : count++] = text;
		text = put_variable(text, old, addition);
	}
	variables[count] = NULL;
	return variables;
}
