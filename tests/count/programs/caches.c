// Sweeps 64 cache lines, or touches a few lanes, in the way that its argument names.
#include "case.h"

#include <pthread.h>
#include <valgrind/callgrind.h>

static _Alignas(4096) volatile char lines[128][64];
static _Alignas(64) const
	int offsets[16] = { 0, 64, 128, 192, 256, 320, 384, 448, 512, 576, 640, 704 };
static const int five_lanes[8] = { -1, 0, -1, -1, 0, -1, 0, -1 };

KEEP void *sweep(void *unused)
{
	for (int i = 0; i < 64; i++)
		(void)lines[i][0];
	return unused;
}

KEEP void second_pass(void)
{
	sweep(NULL);
}

KEEP void copy(volatile char *to, volatile char *from, long count)
{
	__asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
}

KEEP void load_lanes(void)
{
	__asm__ volatile("vmovdqu %0, %%ymm15; vmovdqu %1, %%ymm3; vmovdqu %1, %%ymm14"
			 :
			 : "m"(offsets), "m"(five_lanes));
}

KEEP void gather(void)
{
	__asm__ volatile("vpgatherdd %%ymm3, (%0,%%ymm15,2), %%ymm0" : : "r"(lines));
}

KEEP void masked(void)
{
	__asm__ volatile("vmaskmovps (%0), %%ymm14, %%ymm0" : : "r"(&lines[100][48]));
}

KEEP void gather_wide(void)
{
	__asm__ volatile(
		"vmovdqu32 %1, %%zmm20; kmovw %2, %%k3; vpgatherdd 4(%0,%%zmm20), %%zmm0%{%%k3%}"
		:
		: "r"(lines), "m"(offsets), "r"(0x501));
}

static void run_in_thread(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, sweep, NULL);
	pthread_join(thread, NULL);
}

static void run_in_child(void)
{
	if (fork() == 0)
		_exit(sweep(NULL) != NULL);
	wait(NULL);
}

static void run_instrumented(void)
{
	CALLGRIND_START_INSTRUMENTATION;
	sweep(NULL);
	CALLGRIND_STOP_INSTRUMENTATION;
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	if (strcmp(way, "copy") == 0) {
		copy(lines[64], lines[0], 256);
	} else if (strcmp(way, "lanes") == 0) {
		load_lanes();
		gather();
		masked();
	} else if (strcmp(way, "wide") == 0) {
		gather_wide();
	} else if (strcmp(way, "restart") == 0) {
		run_instrumented();
		run_instrumented();
	} else {
		sweep(NULL);
		(*way == 'f' ? run_in_child : way[1] == 'h' ? run_in_thread : second_pass)();
	}
	return 0;
}
