#include "trace/generated.h"

#include "launch/daemon.h"

void generated_add_process(struct generated_code *code, uint32_t module, int pid)
{
	names_add_bytes(&code->modules, &module, sizeof(module));
	ARRAY_ADD(code->maps, { pid, pid, daemon_start_time(), .joins_all_tiers = true });
}

bool generated_find_map(const struct generated_code *code, uint32_t module, uint32_t *map)
{
	return names_find_bytes(&code->modules, &module, sizeof(module), map);
}

char *generated_name(const struct generated_code *code, uint32_t map, uint64_t address,
		     uint64_t map_size)
{
	perf_map_update(&code->maps.items[map]);
	return perf_map_name(&code->maps.items[map], address, map_size);
}

void generated_rename(const struct generated_code *code, struct catalog *catalog)
{
	ARRAY_FOR_EACH(map, code->maps)
		perf_map_update(map);
	ARRAY_FOR_EACH(nameless, code->nameless) {
		struct trace_function *function = &catalog->functions.items[nameless->function];
		char *name = perf_map_name(&code->maps.items[nameless->map], function->address,
					   nameless->map_size);
		if (!name)
			continue;
		free(function->name);
		free(function->symbol);
		function->name = name;
		function->symbol = format_text("%s", name);
	}
}
