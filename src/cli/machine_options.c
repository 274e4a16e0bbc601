#include "cli/machine_options.h"

#include "base/log.h"
#include "count/config.h"

#include <ctype.h>
#include <string.h>

static bool is_power_of_two(uint64_t value)
{
	return value && !(value & (value - 1));
}

static bool read_numbers(const char *text, uint64_t numbers[3])
{
	for (int i = 0; i < 3; i++) {
		char *end;
		numbers[i] = strtoull(text, &end, 10);
		if (!isdigit((unsigned char)*text) || !numbers[i] || *end != (i < 2 ? ',' : 0))
			return false;
		text = end + 1;
	}
	return true;
}

static struct error *parse_geometry(const char *name, const char *value, uint64_t most_lines,
				    struct simulation *simulation, struct cache_geometry *out)
{
	uint64_t numbers[3];
	if (!read_numbers(value, numbers))
		return error_new("--%s=%s: write SIZE,WAYS,LINE_SIZE with sizes in bytes, such as "
				 "--%s=32768,8,64",
				 name, value, name);
	uint64_t size = numbers[0], ways = numbers[1], line_size = numbers[2];
	if (!is_power_of_two(line_size) || line_size < SHORTEST_CACHE_LINE ||
	    line_size > LONGEST_CACHE_LINE)
		return error_new("--%s=%s: the line size must be a power of two from %d to %d",
				 name, value, SHORTEST_CACHE_LINE, LONGEST_CACHE_LINE);
	uint64_t lines = size / line_size;
	if (size % line_size || lines % ways || !is_power_of_two(lines / ways))
		return error_new("--%s=%s: the number of sets, SIZE / WAYS / LINE_SIZE, must be a "
				 "power of two",
				 name, value);
	if (lines < 2 || lines > most_lines)
		return error_new("--%s=%s: this cache must have from 2 to %lu lines", name, value,
				 most_lines);
	*out = (struct cache_geometry){ size, ways, line_size };
	simulation->caches = true; // Until a later --cache-sim=no.
	return NULL;
}

static struct simulation *simulation_of(void *config)
{
	return &((struct count_config *)config)->settings.simulation;
}

struct error *parse_instruction_cache(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_geometry(name, value, MOST_FIRST_LEVEL_LINES, simulation,
			      &simulation->instructions);
}

struct error *parse_data_cache(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_geometry(name, value, MOST_FIRST_LEVEL_LINES, simulation, &simulation->data);
}

struct error *parse_last_level_cache(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_geometry(name, value, MOST_LAST_LEVEL_LINES, simulation,
			      &simulation->last_level);
}

static struct error *parse_cache_switch(const char *name, const char *value,
					struct simulation *simulation, bool *out)
{
	*out = strcmp(value, "yes") == 0;
	simulation->caches |= *out;
	return *out || strcmp(value, "no") == 0
		       ? NULL
		       : error_new("write --%s=yes or --%s=no", name, name);
}

struct error *parse_write_backs(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_cache_switch(name, value, simulation, &simulation->write_backs);
}

struct error *parse_prefetches(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_cache_switch(name, value, simulation, &simulation->prefetches);
}

struct error *parse_line_use(const char *name, const char *value, void *config)
{
	struct simulation *simulation = simulation_of(config);
	return parse_cache_switch(name, value, simulation, &simulation->line_use);
}

struct error *settle_simulation(struct simulation *simulation, const struct simulation *initial)
{
	simulation->line_use &= simulation->caches;
	if (simulation->line_use && (simulation->write_backs || simulation->prefetches))
		log_warning("--cacheuse=yes turns --simulate-wb and --simulate-hwpref off");
	simulation->write_backs &= simulation->caches && !simulation->line_use;
	simulation->prefetches &= simulation->caches && !simulation->line_use;

	size_t size = sizeof(struct cache_geometry);
	if (simulation->cycles &&
	    (memcmp(&simulation->instructions, &initial->instructions, size) != 0 ||
	     memcmp(&simulation->data, &initial->data, size) != 0))
		return error_new(
			"--cycles models one fixed machine, whose first-level caches are the "
			"default ones; leave out --I1 and --D1");
	return NULL;
}

struct error *parse_cpu(const char *name, const char *value, void *config)
{
	bool *shows_haswell = &((struct count_config *)config)->settings.shows_haswell;
	return options_parse_either(name, value, "host", "haswell", shows_haswell);
}
