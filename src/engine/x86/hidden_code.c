#include "engine/x86/hidden_code.h"

#include "engine/linux/kernel_maps.h"
#include "engine/linux/mapping_table.h"
#include "runtime/map.h"
#include "runtime/memory.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define VSYSCALL_PAGE 0xffffffffff600000
#define VSYSCALL_SPACING 1024
#define BYTE_KNOWN 0x100

// An address and its object, to the byte that the object's file has there.
static struct map file_bytes;

static void reveal_vsyscall(uint64_t offset, struct code_window *window)
{
	static const uint16_t numbers[] = { SYS_gettimeofday, SYS_time, SYS_getcpu };
	static bool is_offered;
	if (!is_offered) {
		struct buffer text = { 0 };
		struct maps_line line;
		is_offered = kernel_maps_find(VSYSCALL_PAGE, &text, &line);
		buffer_free(&text);
	}
	uint64_t entry = offset / VSYSCALL_SPACING, within = offset % VSYSCALL_SPACING;
	if (!is_offered || entry >= COUNT_OF(numbers))
		return;
	// mov eax, number; syscall; ret
	const uint8_t code[] = { 0xb8, numbers[entry] & 0xff, numbers[entry] >> 8, 0, 0, 0x0f, 0x05,
				 0xc3 };
	if (within != 0 && within != 5 && within != 7)
		return;
	window->size = sizeof(code) - within;
	memcpy(window->bytes, code + within, window->size);
}

// The object at the address, if the program cannot have changed its code; otherwise 0.
static uint32_t unchanged_object(uint64_t address)
{
	const struct mapping *mapping = mapping_at(address);
	return mapping && !(mapping->flags & (MAPPING_WAS_WRITABLE | MAPPING_SHARED))
		       ? mapping->object
		       : 0;
}

void hidden_code_reveal(uint64_t address, struct code_window *window)
{
	if (address - VSYSCALL_PAGE < PAGE_SIZE)
		reveal_vsyscall(address - VSYSCALL_PAGE, window);
	for (size_t i = 0; file_bytes.count && i < window->size; i++)
		if (window->bytes[i] == INT3)
			window->bytes[i] =
				map_get(&file_bytes, address + i, unchanged_object(address + i))
					?: INT3;
}

static uint8_t read_file_byte(const struct maps_line *line, uint64_t address)
{
	char path[PATH_MAX];
	text_format(path, MIN((size_t)(text_next_line(line->name) - line->name), sizeof(path)),
		    "%s", line->name);
	uint8_t byte = INT3;
	struct stat status = { 0 };
	long fd = SYSCALL(open, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return byte;
	if (SYSCALL(fstat, fd, &status) == 0 && status.st_ino == line->inode)
		SYSCALL(pread64, fd, &byte, 1, line->offset + address - line->start);
	SYSCALL(close, fd);
	return byte;
}

bool hidden_code_find_probe(uint64_t address)
{
	uint32_t object = unchanged_object(address);
	if (!object || map_get(&file_bytes, address, object))
		return false;
	struct buffer text = { 0 };
	struct maps_line line;
	uint8_t byte =
		kernel_maps_find(address, &text, &line) ? read_file_byte(&line, address) : INT3;
	buffer_free(&text);
	map_put(&file_bytes, address, object, BYTE_KNOWN | byte);
	return byte != INT3;
}
