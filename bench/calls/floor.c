// The least that any recorder can do: read the clock and store it.
#include <x86intrin.h>

static volatile unsigned long ring[8192];
static unsigned next;

void __cyg_profile_func_enter(void *function, void *site)
{
	ring[next++ % 8192] = __rdtsc();
}
void __cyg_profile_func_exit(void *function, void *site)
{
	ring[next++ % 8192] = __rdtsc();
}
