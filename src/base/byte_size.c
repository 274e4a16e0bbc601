#include "base/byte_size.h"

#include <stdio.h>

const char *byte_size_format(uint64_t bytes, char buffer[BYTE_SIZE_SIZE])
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	size_t unit = 0;
	double number = (double)bytes;
	for (; number >= 1023.5; unit++)
		number /= 1024;
	int decimals = !unit || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
	snprintf(buffer, BYTE_SIZE_SIZE, "%.*f %s", decimals, number, units[unit]);
	return buffer;
}
