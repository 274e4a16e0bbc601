#include "engine/linux/perf_map.h"

#include "engine/guest_memory.h"
#include "engine/scopes.h"
#include "engine/world.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

// A line is START SIZE NAME, and may come in pieces.
struct line {
	uint64_t numbers[2];
	unsigned field;
	bool is_in_field;
	uint64_t name; // A hash.
	char last;
};

static _Atomic int descriptor = -1;
static uint64_t file_size;
static struct line line;

static void note_open(uint64_t path, int flags, int fd)
{
	char given[32], expected[sizeof(given)];
	if ((flags & O_ACCMODE) == O_RDONLY || guest_read_string(given, path, sizeof(given)) < 0 ||
	    !text_find(given, "/perf-"))
		return;
	text_format(expected, sizeof(expected), "/tmp/perf-%ld.map", SYSCALL(getpid));
	struct stat status = { 0 };
	if (strcmp(given, expected) != 0 || SYSCALL(fstat, fd, &status) != 0)
		return;
	world_lock();
	descriptor = fd;
	file_size = status.st_size;
	line = (struct line){ 0 };
	scopes_note_generated(0, 0, 0, file_size);
	world_unlock();
}

// The x of "0x" counts as 0.
static unsigned digit_of(char c)
{
	if (c >= '0' && c <= '9')
		return c - '0';
	return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : 0;
}

// As in V8's "JS:*f".
static bool is_tier_sign(char c)
{
	return line.last == ':' && (c == '~' || c == '^' || c == '+' || c == '*');
}

// FNV-1a.
static uint64_t hash_on(uint64_t hash, char c)
{
	return (hash ^ (uint8_t)c) * 0x100000001b3;
}

static uint64_t hash_of(const char *text)
{
	uint64_t hash = 0;
	while (*text)
		hash = hash_on(hash, *text++);
	return hash;
}

// The tiers of a function get one name. Before Node 20 their prefixes differ too.
static void add_to_name(char c)
{
	if (!is_tier_sign(c))
		line.name = hash_on(line.name, c);
	else if (line.name == hash_of(" LazyCompile:") || line.name == hash_of(" Function:"))
		line.name = hash_of(" JS:");
}

static void add_character(char c)
{
	file_size++;
	if (c == '\n') {
		scopes_note_generated(line.numbers[0], line.field >= 2 ? line.numbers[1] : 0,
				      line.name, file_size);
		line = (struct line){ 0 };
		return;
	}
	bool is_blank = c == ' ' || c == '\t';
	line.field += is_blank && line.is_in_field;
	line.is_in_field = !is_blank;
	if (!is_blank && line.field < COUNT_OF(line.numbers))
		line.numbers[line.field] = line.numbers[line.field] << 4 | digit_of(c);
	else if (line.field >= COUNT_OF(line.numbers))
		add_to_name(c);
	line.last = c;
}

static void add_text(uint64_t address, size_t size)
{
	char text[256];
	for (size_t step; size; address += step, size -= step) {
		step = MIN(size, sizeof(text));
		if (guest_read(text, address, step))
			return;
		for (size_t i = 0; i < step; i++)
			add_character(text[i]);
	}
}

static void note_write(long number, uint64_t data, size_t written)
{
	world_lock();
	if (number == SYS_write)
		add_text(data, written);
	struct iovec piece;
	for (; number == SYS_writev && written && !guest_read(&piece, data, sizeof(piece));
	     data += sizeof(piece)) {
		add_text((uint64_t)piece.iov_base, MIN(piece.iov_len, written));
		written -= MIN(piece.iov_len, written);
	}
	world_unlock();
}

void perf_map_after_syscall(long number, const uint64_t arguments[6], long result)
{
	// A vfork child, for one, has descriptors of its own.
	if (result < 0 || thread_current()->process)
		return;
	if (number == SYS_open)
		note_open(arguments[0], (int)arguments[1], (int)result);
	else if (number == SYS_openat)
		note_open(arguments[1], (int)arguments[2], (int)result);
	else if (number == SYS_close && (int)arguments[0] == descriptor)
		descriptor = -1;
	else if ((number == SYS_write || number == SYS_writev) && (int)arguments[0] == descriptor)
		note_write(number, arguments[1], result);
}
