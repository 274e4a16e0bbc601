#include "cli/recorded_options.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

// These choose only where the counts go, or in what detail.
#define NOT_RECORDED                                                                         \
	"callgrind-out-file,dump-line,dump-instr,compress-*,read-inline-info,collect-jumps," \
	"stacks*,heap,combine-dumps,separate-threads,code-cache-size,reuse-code,"            \
	"enable-debuginfod,log-*,quiet,help"

static void add_plain(word_list *words, const struct option_spec *option, const void *field,
		      const void *initial)
{
	const char *name = option->name;
	if (option->type == OPTION_FLAG && *(const bool *)field) {
		ARRAY_ADD(*words, format_text("--%s", name));
	} else if (option->type == OPTION_SWITCH && memcmp(field, initial, sizeof(bool)) != 0) {
		ARRAY_ADD(*words,
			  format_text("--%s=%s", name, *(const bool *)field ? "yes" : "no"));
	} else if (option->type == OPTION_SIZE && memcmp(field, initial, sizeof(uint64_t)) != 0) {
		ARRAY_ADD(*words, format_text("--%s=%" PRIu64, name, *(const uint64_t *)field));
	} else if (option->type == OPTION_TEXT && *(char *const *)field) {
		ARRAY_ADD(*words, format_text("--%s=%s", name, *(char *const *)field));
	} else if (option->type == OPTION_LIST) {
		ARRAY_FOR_EACH(value, *(const text_list *)field)
			ARRAY_ADD(*words, format_text("--%s=%s", name, *value));
	}
}

static void add_cache(word_list *words, const char *name, const struct cache_geometry *cache,
		      const struct cache_geometry *initial)
{
	if (memcmp(cache, initial, sizeof(*cache)) != 0)
		ARRAY_ADD(*words, format_text("--%s=%" PRIu64 ",%u,%u", name, cache->size,
					      cache->ways, cache->line_size));
}

static const char *time_unit_word(uint32_t nanoseconds)
{
	if (nanoseconds == 1)
		return "nsec";
	return nanoseconds == 1000 ? "usec" : "msec";
}

// The options that have parsers of their own.
static void add_parsed(word_list *words, const struct count_config *config,
		       const struct simulation *initial)
{
	const struct session_settings *settings = &config->settings;
	const struct simulation *simulation = &settings->simulation;
	if (simulation->caches) {
		add_cache(words, "I1", &simulation->instructions, &initial->instructions);
		add_cache(words, "D1", &simulation->data, &initial->data);
		add_cache(words, "LL", &simulation->last_level, &initial->last_level);
	}
	if (simulation->write_backs)
		words_add(words, "--simulate-wb=yes");
	if (simulation->prefetches)
		words_add(words, "--simulate-hwpref=yes");
	if (simulation->line_use)
		words_add(words, "--cacheuse=yes");
	if (settings->shows_haswell)
		words_add(words, "--cpu=haswell");
	if (settings->serial_threads)
		words_add(words, "--threads=serial");
	if (settings->regions_span_process)
		words_add(words, "--collect-scope=process");
	if (!settings->instrument_at_start)
		words_add(words, settings->inherits_instrumentation ? "--instr-atstart=inherit"
								    : "--instr-atstart=no");
	if (settings->time_unit)
		ARRAY_ADD(*words,
			  format_text("--collect-systime=%s", time_unit_word(settings->time_unit)));
	ARRAY_FOR_EACH(choice, config->choices)
		words_add(words, choice->option);
}

word_list recorded_options(const struct option_spec *table, const struct count_config *config,
			   const struct count_config *defaults)
{
	word_list words = { 0 };
	// An option with no help is another name for one that has some, or changes no count.
	for (const struct option_spec *option = table; option->name; option++)
		if (option->help && !text_matches_any(NOT_RECORDED, option->name))
			add_plain(&words, option, (const char *)config + option->offset,
				  (const char *)defaults + option->offset);
	add_parsed(&words, config, &defaults->settings.simulation);
	return words;
}
