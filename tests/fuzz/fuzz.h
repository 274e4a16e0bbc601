// What the fuzz targets share.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

// The path of a file in memory that holds the bytes, until the next call.
static inline const char *fuzz_file(const uint8_t *bytes, size_t size)
{
	static int fd = -1;
	static char path[32];
	if (fd < 0) {
		fd = memfd_create("input", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, 0) != 0 || pwrite(fd, bytes, size, 0) != (ssize_t)size)
		abort();
	return path;
}

// A stream for output that nobody reads.
static inline FILE *fuzz_nowhere(void)
{
	static FILE *nowhere;
	return nowhere = nowhere ?: fopen("/dev/null", "we");
}

static inline void require(bool condition)
{
	if (!condition)
		abort();
}
