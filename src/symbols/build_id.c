#include "symbols/build_id.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LONGEST_BUILD_ID 64

char *build_id_format(const void *bytes, size_t size)
{
	if (size > LONGEST_BUILD_ID)
		return NULL;
	char *digits = allocate(2 * size + 1, 1);
	for (size_t i = 0; i < size; i++)
		snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return digits;
}

char *build_id_read(Elf *elf)
{
	const void *id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
	return size > 0 ? build_id_format(id, size) : NULL;
}

char *build_id_of_file(const char *path)
{
	// Merely opening a device can have an effect.
	struct stat status;
	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
		return NULL;
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	elf_version(EV_CURRENT);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	char *id = elf ? build_id_read(elf) : NULL;
	elf_end(elf);
	return id;
}
