#include "base/options.h"

#include "base/duration.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#define HELP_COLUMN 34
#define SHORTEST_GUESSED 3 // A shorter name is close to too many options.
#define MOST_TYPOS 3

static struct error *parse_size(const struct option_spec *option, const char *value, uint64_t *out)
{
	char *end;
	errno = 0;
	*out = strtoull(value, &end, 10);
	const char *units = "KMG",
		   *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
	unsigned shift = unit ? 10 * (unit - units + 1) : 0;
	if (!isdigit((unsigned char)*value) || errno || end[unit != NULL] ||
	    *out > UINT64_MAX >> shift)
		return error_new("--%s takes a number, such as --%s=%s, not '%s'", option->name,
				 option->name, option->initial ?: "10", value);
	*out <<= shift;
	return NULL;
}

static struct error *parse_time(const char *name, const char *value, uint64_t *out)
{
	if (duration_parse(value, out))
		return NULL;
	return error_new("--%s takes a time, such as 500ns, 20us, 1.5ms or 2s, not '%s'", name,
			 value);
}

static bool takes_yes(const struct option_spec *option)
{
	return option->type == OPTION_SWITCH ||
	       text_matches_any("yes|*,*|yes|*,*|yes", option->argument ?: "");
}

static struct error *store(const struct option_spec *option, const char *name, const char *value,
			   void *config)
{
	void *field = (char *)config + option->offset;
	if (!value && takes_yes(option))
		value = "yes";
	if (option->type == OPTION_IGNORED)
		return NULL;
	if (option->type == OPTION_REFUSED) {
		if (value && option->initial && strcmp(value, option->initial) == 0)
			return NULL;
		return error_new("--%s%s%s is not implemented, and would change the results", name,
				 value ? "=" : "", value ?: "");
	}
	if (option->type == OPTION_FLAG) {
		*(bool *)field = true;
		return value ? error_new("--%s takes no value", name) : NULL;
	}
	if (option->type == OPTION_SWITCH) {
		*(bool *)field = strcmp(value, "yes") == 0;
		bool valid = *(bool *)field || strcmp(value, "no") == 0;
		return valid ? NULL : error_new("write --%s=yes or --%s=no", name, name);
	}
	if (option->type == OPTION_PARSED && !option->argument)
		return option->parse(name, value, field);
	if (!value || !*value)
		return error_new("--%s needs a value: --%s=%s", name, name, option->argument);
	if (option->type == OPTION_PARSED)
		return option->parse(name, value, field);
	if (option->type == OPTION_SIZE)
		return parse_size(option, value, field);
	if (option->type == OPTION_TIME)
		return parse_time(name, value, field);
	if (option->type == OPTION_LIST)
		ARRAY_ADD(*(text_list *)field, value);
	else
		*(const char **)field = value;
	return NULL;
}

// How far the typed name is from the option's, or SIZE_MAX if that is too far to suggest it. A name
// is close if about one character in four is wrong, or if it only lacks its end.
static size_t distance_if_close(const struct option_spec *option, const char *typed)
{
	size_t length = strlen(typed), distance = text_distance(typed, option->name);
	if (strchr(option->name, '*') || option->type == OPTION_REFUSED ||
	    option->type == OPTION_HINT)
		return SIZE_MAX;
	if (strcasecmp(typed, option->name) == 0)
		return 0;
	bool is_close =
		distance <= MIN((length + 1) / 4, MOST_TYPOS) || text_after(option->name, typed);
	return length >= SHORTEST_GUESSED && is_close ? distance : SIZE_MAX;
}

static struct error *unknown_option(const struct option_spec *table, const char *word,
				    const char *name)
{
	const char *negated = text_after(name, "no-"), *nearest = NULL;
	size_t least = SIZE_MAX;
	for (const struct option_spec *option = table; option->name; option++) {
		if (negated && takes_yes(option) && strcmp(negated, option->name) == 0)
			return error_new("unknown option %s; did you mean --%s=no?", word, negated);
		size_t distance = distance_if_close(option, name);
		if (distance < least) {
			least = distance;
			nearest = option->name;
		}
	}
	return nearest ? error_new("unknown option %s; did you mean --%s?", word, nearest)
		       : error_new("unknown option %s; --help lists the options", word);
}

static struct error *hinted_option(const struct option_spec *option, const char *word)
{
	return error_new("unknown option %s; %s", word, option->hint);
}

static struct error *parse_long(const struct option_spec *table, const char *word, void *config)
{
	const char *end = strchrnul(word, '=');
	CLEANUP(free_memory) char *name = copy_bytes(word + 2, end - word - 2);
	for (const struct option_spec *option = table; option->name; option++)
		if (text_matches(option->name, name))
			return option->type == OPTION_HINT
				       ? hinted_option(option, word)
				       : store(option, name, *end ? end + 1 : NULL, config);
	return unknown_option(table, word, name);
}

// -q, -o FILE or -oFILE.
static struct error *parse_short(const struct option_spec *table, char ***words, void *config)
{
	const char *word = *(*words)++;
	for (const struct option_spec *option = table; option->name; option++) {
		if (option->letter != word[1] || (word[2] && !option->argument && !option->hint))
			continue;
		if (option->type == OPTION_HINT)
			return hinted_option(option, word);
		const char *value = word[2] ? word + 2 : NULL;
		if (option->argument && !value && **words)
			value = *(*words)++;
		return store(option, option->name, value, config);
	}
	CLEANUP(free_memory) char *name = copy_bytes(word + 1, strcspn(word + 1, "="));
	return unknown_option(table, word, name);
}

static struct error *store_defaults(const struct option_spec *table, void *config)
{
	struct error *error = NULL;
	for (const struct option_spec *option = table; option->name && !error; option++)
		if (option->initial)
			error = store(option, option->name, option->initial, config);
	return error;
}

// Without a list for operands, it stops at the first.
static struct error *parse_words(const struct option_spec *table, char ***words, void *config,
				 text_list *operands)
{
	struct error *error = NULL;
	while (!error && **words) {
		const char *word = **words;
		bool is_option = word[0] == '-' && word[1];
		if (!is_option && !operands)
			break;
		if (is_option && word[1] != '-') {
			error = parse_short(table, words, config);
			continue;
		}
		++*words;
		if (!is_option)
			ARRAY_ADD(*operands, word);
		else if (word[2])
			error = parse_long(table, word, config);
		else
			break;
	}
	return error;
}

struct error *options_parse(const struct option_spec *table, char ***words, void *config)
{
	return store_defaults(table, config) ?: parse_words(table, words, config, NULL);
}

struct error *options_parse_all(const struct option_spec *table, char **words, void *config,
				text_list *operands)
{
	struct error *error =
		store_defaults(table, config) ?: parse_words(table, &words, config, operands);
	for (; !error && *words; words++)
		ARRAY_ADD(*operands, *words);
	return error;
}

struct error *options_parse_either(const char *name, const char *value, const char *unset,
				   const char *set, bool *out)
{
	*out = strcmp(value, set) == 0;
	return *out || strcmp(value, unset) == 0
		       ? NULL
		       : error_new("write --%s=%s or --%s=%s", name, unset, name, set);
}

void options_print_help(FILE *out, const struct option_spec *table)
{
	for (const struct option_spec *option = table; option->name; option++) {
		if (!option->help)
			continue;
		const char *argument = option->type == OPTION_SWITCH ? "yes|no" : option->argument;
		int width = option->letter ? fprintf(out, "  -%c, ", option->letter)
					   : fprintf(out, "      ");
		width +=
			fprintf(out, "--%s%s%s", option->name, argument ? "=" : "", argument ?: "");
		if (width + 2 > HELP_COLUMN) {
			fputc('\n', out);
			width = 0;
		}
		fprintf(out, "%*s%s", HELP_COLUMN - width, "", option->help);
		if (option->initial)
			fprintf(out, " (default: %s)", option->initial);
		fputc('\n', out);
	}
}
