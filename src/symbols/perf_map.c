#include "symbols/perf_map.h"

#include "base/log.h"
#include "base/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTECODE_SIGN '~'

static bool is_older(struct timespec time, struct timespec limit)
{
	// Some file systems keep only seconds.
	return time.tv_sec < limit.tv_sec ||
	       (time.tv_sec == limit.tv_sec && time.tv_nsec && time.tv_nsec < limit.tv_nsec);
}

static bool is_trusted(const struct perf_map *map, uid_t owner)
{
	CLEANUP(free_memory) char *process = format_text("/proc/%d", map->host_pid);
	struct stat status;
	return !owner || owner == geteuid() ||
	       (stat(process, &status) == 0 && status.st_uid == owner);
}

// Anyone may put anything in /tmp, including a pipe that would block. The process may have a /tmp
// of its own.
static void open_file(struct perf_map *map)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW;
	CLEANUP(free_memory) char *path = format_text("/tmp/perf-%d.map", map->pid);
	CLEANUP(free_memory) char *own = format_text("/proc/%d/root%s", map->host_pid, path);
	int fd = open(own, flags);
	if (fd < 0)
		fd = open(path, flags);
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
	    !is_older(status.st_mtim, map->not_before)) {
		map->is_refused = !is_trusted(map, status.st_uid);
		if (map->is_refused)
			log_warning("%s belongs to another user, so its names are not used", path);
		else
			map->file = fdopen(fd, "r");
	}
	if (!map->file)
		close_fd(&fd);
}

const char *perf_map_tier_sign(const char *name)
{
	static const char *const kinds[] = { "JS:", "LazyCompile:", "Function:", "Script:",
					     "Eval:" };
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		const char *sign = text_after(name, kinds[i]);
		if (sign && *sign && strchr("~^+*", *sign))
			return sign;
	}
	return NULL;
}

static char *without_sign(const char *name, const char *sign)
{
	return format_text("%.*s%s", (int)(sign - name), name, sign + 1 + (sign[1] == '\''));
}

// Before Node 20, the tiers of one function have two other prefixes in place of "JS:".
static char *with_current_prefix(const char *name)
{
	const char *rest = text_after(name, "LazyCompile:") ?: text_after(name, "Function:");
	return rest && perf_map_tier_sign(name) ? format_text("JS:%s", rest)
						: format_text("%s", name);
}

// START SIZE NAME, with the numbers in hexadecimal.
static void add_line(struct perf_map *map, char *line, uint64_t line_end)
{
	char *after_start, *after_size;
	uint64_t start = strtoull(line, &after_start, 16),
		 size = strtoull(after_start, &after_size, 16);
	char *written = after_size + strspn(after_size, " \t");
	written[strcspn(written, "\r\n")] = 0;
	if (after_size == after_start || written == after_size || !*written || !size)
		return;
	CLEANUP(free_memory) char *name = with_current_prefix(written);
	ARRAY_ADD(map->symbols, { start, size, line_end, names_add(&map->names, name) });
	const char *sign = perf_map_tier_sign(name);
	if (sign && *sign != BYTECODE_SIGN) {
		CLEANUP(free_memory) char *plain = without_sign(name, sign);
		names_add(&map->compiled, plain);
	}
}

static int by_start(const void *a, const void *b)
{
	return ORDER(((const struct perf_symbol *)a)->start,
		     ((const struct perf_symbol *)b)->start);
}

void perf_map_update(struct perf_map *map)
{
	if (!map->file && !map->is_refused)
		open_file(map);
	if (!map->file || fseeko(map->file, (off_t)map->size_read, SEEK_SET) != 0)
		return;
	CLEANUP(free_memory) char *line = NULL;
	size_t capacity = 0;
	for (ssize_t length; (length = getline(&line, &capacity, map->file)) > 0;) {
		// A last line with no end is read again, since it may yet grow.
		bool is_whole = line[length - 1] == '\n';
		add_line(map, line, map->size_read + length);
		if (!is_whole)
			break;
		map->size_read += length;
	}
	// A trace asks after every few lines.
	if (map->symbols.count - map->sorted <= 64 + map->sorted / 16)
		return;
	ARRAY_SORT(map->symbols, by_start);
	map->sorted = map->symbols.count;
	ARRAY_FOR_EACH(symbol, map->symbols)
		map->largest = MAX(map->largest, symbol->size);
}

void perf_map_free(struct perf_map *map)
{
	if (map->file)
		fclose(map->file);
	free(map->symbols.items);
	names_free(&map->names);
	names_free(&map->compiled);
}

static const struct perf_symbol *better_of(const struct perf_symbol *best,
					   const struct perf_symbol *other, uint64_t address,
					   uint64_t map_size)
{
	if (address - other->start >= other->size)
		return best;
	if (!best)
		return other;
	if (other->line_end <= map_size)
		return best->line_end > map_size || other->line_end > best->line_end ? other : best;
	return other->line_end < best->line_end ? other : best;
}

char *perf_map_name(const struct perf_map *map, uint64_t address, uint64_t map_size)
{
	const struct perf_symbol *symbols = map->symbols.items, *best = NULL;
	size_t i = array_count_up_to(symbols, map->sorted, sizeof(*symbols), address);
	while (i-- && address - symbols[i].start < map->largest)
		best = better_of(best, &symbols[i], address, map_size);
	for (i = map->sorted; i < map->symbols.count; i++)
		best = better_of(best, &symbols[i], address, map_size);
	if (!best)
		return NULL;
	const char *name = names_text(&map->names, best->name), *sign = perf_map_tier_sign(name);
	CLEANUP(free_memory) char *plain = sign ? without_sign(name, sign) : NULL;
	return plain && (map->joins_all_tiers || names_contain(&map->compiled, plain))
		       ? take(plain)
		       : format_text("%s", name);
}
