// Lengths of time, in nanoseconds, as users write and read them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Reads 500ns, 20us, 1.5ms or 2s. Only 0 needs no unit.
bool duration_parse(const char *text, uint64_t *out);

// With three digits or so: "850 ns", "1.25 us", "30.1 ms", "612 s".
#define DURATION_SIZE 24
const char *duration_format(uint64_t nanoseconds, char buffer[DURATION_SIZE]);
