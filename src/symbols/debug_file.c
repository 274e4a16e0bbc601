#include "symbols/debug_file.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"
#define LONGEST_BUILD_ID 64

static int open_by_build_id(const uint8_t *id, ssize_t size)
{
	char digits[2 * LONGEST_BUILD_ID + 1];
	if (size < 2 || size > LONGEST_BUILD_ID)
		return -1;
	for (ssize_t i = 0; i < size; i++)
		snprintf(digits + 2 * i, 3, "%02x", id[i]);
	CLEANUP(free_memory)
	char *path = format_text(DEBUG_ROOT "/.build-id/%.2s/%s.debug", digits, digits + 2);
	return open(path, O_RDONLY | O_CLOEXEC);
}

// Build ids settle it at once; without them, the checksum needs the whole file.
static bool belongs(int fd, const void *id, ssize_t id_size, uint32_t checksum)
{
	Elf *candidate = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *own_id;
	size_t size;
	bool same;
	if (id_size > 0 && dwelf_elf_gnu_build_id(candidate, &own_id) == id_size) {
		same = memcmp(id, own_id, id_size) == 0;
	} else {
		const char *bytes = elf_rawfile(candidate, &size);
		same = bytes && libdeflate_crc32(0, bytes, size) == checksum;
	}
	elf_end(candidate);
	return same;
}

int debug_file_open(Elf *elf, const char *path)
{
	const void *id = NULL;
	ssize_t id_size = dwelf_elf_gnu_build_id(elf, &id);
	int fd = open_by_build_id(id, id_size);
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(elf, &checksum);
	if (fd >= 0 || !link)
		return fd;

	static const char *const places[][2] = { { "", "" },
						 { "", ".debug/" },
						 { DEBUG_ROOT, "" } };
	int directory_length = (int)(text_base_name(path) - path);
	for (size_t i = 0; i < COUNT_OF(places); i++) {
		CLEANUP(free_memory)
		char *candidate = format_text("%s%.*s%s%s", places[i][0], directory_length, path,
					      places[i][1], link);
		if (strcmp(candidate, path) == 0 ||
		    (fd = open(candidate, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0)
			continue;
		if (belongs(fd, id, id_size, checksum))
			return fd;
		log_warning("%s is damaged or from another build than %s, and is not used",
			    candidate, path);
		close(fd);
	}
	return -1;
}
