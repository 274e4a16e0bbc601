#include "trace/clock.h"

#include "base/memory.h"
#include "base/text.h"

#include <cpuid.h>
#include <time.h>
#include <x86intrin.h>

#define SECOND 1000000000ul
#define FIRST_MEASUREMENT 200000
#define READING_ATTEMPTS 5
#define INVARIANT_TSC_LEAF 0x80000007
#define INVARIANT_TSC_BIT (1u << 8)

bool clock_can_use_tsc(void)
{
	char source[64] = "";
	FILE *file =
		fopen("/sys/devices/system/clocksource/clocksource0/current_clocksource", "re");
	if (file) {
		if (fscanf(file, "%63s", source) != 1)
			*source = 0;
		fclose(file);
	}
	// A hypervisor's clock is the counter too, if that is invariant.
	unsigned unused, features = 0;
	__get_cpuid(INVARIANT_TSC_LEAF, &unused, &unused, &unused, &features);
	return text_matches("tsc", source) ||
	       (features & INVARIANT_TSC_BIT &&
		(!*source || text_matches_any("kvm-clock,hyperv*", source)));
}

static uint64_t read_system_clock(clockid_t which)
{
	struct timespec now;
	clock_gettime(which, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

// The attempt that was least disturbed wins.
static uint64_t read_both(const struct trace_clock *clock, uint64_t *ticks)
{
	uint64_t time = *ticks = read_system_clock(CLOCK_MONOTONIC), least = UINT64_MAX;
	for (int attempt = 0; attempt < READING_ATTEMPTS && !clock->uses_system_clock; attempt++) {
		uint64_t before = __rdtsc(), now = read_system_clock(CLOCK_MONOTONIC),
			 spread = __rdtsc() - before;
		if (spread < least) {
			least = spread;
			time = now;
			*ticks = before + spread / 2;
		}
	}
	return time;
}

static void anchor(struct trace_clock *clock)
{
	uint64_t ticks, time = read_both(clock, &ticks) - clock->monotonic_start;
	if (ticks > clock->anchor_ticks)
		clock->scale = (int64_t)(((__int128)(time - clock->anchor_time) << CLOCK_SHIFT) /
					 (ticks - clock->anchor_ticks));
	clock->anchor_ticks = ticks;
	clock->anchor_time = time;
}

void clock_start(struct trace_clock *clock, bool uses_system_clock)
{
	*clock = (struct trace_clock){ uses_system_clock,
				       .epoch_start = read_system_clock(CLOCK_REALTIME) };
	clock->monotonic_start = read_both(clock, &clock->anchor_ticks);
	nanosleep(&(struct timespec){ .tv_nsec = FIRST_MEASUREMENT }, NULL);
	anchor(clock);
}

uint64_t clock_now(struct trace_clock *clock)
{
	uint64_t now = read_system_clock(CLOCK_MONOTONIC) - clock->monotonic_start;
	if (now - clock->anchor_time >= MIN(clock->anchor_time, SECOND / 4))
		anchor(clock);
	return now;
}
