// Numbers of bytes for people.
#pragma once

#include <stdint.h>

#define BYTE_SIZE_SIZE 16

// With three digits or four: "640 B", "1.50 KiB", "1010 MiB".
const char *byte_size_format(uint64_t bytes, char buffer[BYTE_SIZE_SIZE]);
