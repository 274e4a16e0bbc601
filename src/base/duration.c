#include "base/duration.h"

#include "base/memory.h"

#include <string.h>

#define LONGEST 1e18L

static const struct unit {
	const char *name;
	uint64_t size;
} units[] = { { "ns", 1 }, { "us", 1000 }, { "ms", 1000000 }, { "s", 1000000000 } };

bool duration_parse(const char *text, uint64_t *out)
{
	char *end;
	long double number = strtold(text, &end);
	if (end == text || end != text + strspn(text, "0123456789."))
		return false;
	const char *unit = !*end && number == 0 ? "ns" : strcmp(end, "µs") == 0 ? "us" : end;
	for (size_t i = 0; i < COUNT_OF(units); i++) {
		if (strcmp(unit, units[i].name) == 0 && number * units[i].size < LONGEST) {
			*out = (uint64_t)(number * units[i].size + 0.5L);
			return true;
		}
	}
	return false;
}

const char *duration_format(uint64_t nanoseconds, char buffer[DURATION_SIZE])
{
	const struct unit *unit = units;
	while (unit + 1 < units + COUNT_OF(units) &&
	       (double)nanoseconds >= (double)unit->size * 999.5)
		unit++;
	double number = (double)nanoseconds / (double)unit->size;
	int decimals = unit == units || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;
	snprintf(buffer, DURATION_SIZE, "%.*f %s", decimals, number, unit->name);
	return buffer;
}
