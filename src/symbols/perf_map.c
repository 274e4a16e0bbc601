#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

static int by_start(const void *a, const void *b)
{
	return ORDER(((const struct perf_symbol *)a)->start,
		     ((const struct perf_symbol *)b)->start);
}

// START SIZE NAME, with the numbers in hexadecimal.
static void add_line(struct perf_map *map, const char *line)
{
	char *after_start, *after_size;
	uint64_t start = strtoull(line, &after_start, 16),
		 size = strtoull(after_start, &after_size, 16);
	const char *name = after_size + strspn(after_size, " \t");
	size_t length = strcspn(name, "\r\n");
	if (after_size == after_start || name == after_size || !length || !size)
		return;
	ARRAY_ADD(map->symbols, { start, size, copy_bytes(name, length), map->symbols.count });
	map->largest = MAX(map->largest, size);
}

void perf_map_read(const char *path, struct perf_map *out)
{
	*out = (struct perf_map){ 0 };
	// Anyone may put anything in /tmp, including a pipe that would block.
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;
	FILE *file = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? fdopen(fd, "r")
										   : NULL;
	if (!file) {
		close_fd(&fd);
		return;
	}
	char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
		add_line(out, line);
	free(line);
	fclose(file);
	ARRAY_SORT(out->symbols, by_start);
}

void perf_map_free(struct perf_map *map)
{
	ARRAY_FOR_EACH(symbol, map->symbols)
		free(symbol->name);
	free(map->symbols.items);
}

const struct perf_symbol *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct perf_symbol *symbols = map->symbols.items, *newest = NULL;
	size_t i = array_count_up_to(symbols, map->symbols.count, sizeof(*symbols), address);
	while (i-- && address - symbols[i].start < map->largest)
		if (address - symbols[i].start < symbols[i].size &&
		    (!newest || symbols[i].line > newest->line))
			newest = &symbols[i];
	return newest;
}
