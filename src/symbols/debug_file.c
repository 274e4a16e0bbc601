#include "symbols/debug_file.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "symbols/build_id.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

static int open_by_build_id(const char *id)
{
	if (!id || strlen(id) <= 2)
		return -1;
	CLEANUP(free_memory)
	char *path = format_text(DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	return open(path, O_RDONLY | O_CLOEXEC);
}

// Build ids settle it at once; without them, the checksum needs the whole file.
static bool belongs(int fd, const char *id, uint32_t checksum)
{
	Elf *candidate = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	CLEANUP(free_memory) char *own_id = build_id_read(candidate);
	size_t size;
	bool same;
	if (id && own_id) {
		same = strcmp(id, own_id) == 0;
	} else {
		const char *bytes = elf_rawfile(candidate, &size);
		same = bytes && libdeflate_crc32(0, bytes, size) == checksum;
	}
	elf_end(candidate);
	return same;
}

int debug_file_open(Elf *elf, const char *path)
{
	CLEANUP(free_memory) char *id = build_id_read(elf);
	int fd = open_by_build_id(id);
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
		if (belongs(fd, id, checksum))
			return fd;
		log_warning("%s is damaged or from another build than %s, and is not used",
			    candidate, path);
		close(fd);
	}
	return -1;
}
