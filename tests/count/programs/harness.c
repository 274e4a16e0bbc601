// Makes the requests of a benchmark library, in the way that its argument names.
#include "case.h"

#include <valgrind/callgrind.h>

#define ADD_OBJ_SKIP 0x43540006
#define ADD_DESC 0x43540007
#define CACHEGRIND_START 0x43470000
#define CACHEGRIND_STOP 0x43470001
#define REQUEST(code, text) VALGRIND_DO_CLIENT_REQUEST_STMT(code, text, 0, 0, 0, 0)

LEAF(work, 100);

// As rustc's legacy scheme spells bench::__iai_callgrind_wrapper_mod::run.
void wrapper(void) __asm__("_ZN5bench27__iai_callgrind_wrapper_mod3run17h0123456789abcdefE");

KEEP void wrapper(void)
{
	work();
	NOPS(1);
}

static void measure(const char *name, int rounds)
{
	CALLGRIND_ZERO_STATS;
	CALLGRIND_START_INSTRUMENTATION;
	REPEAT(rounds)
		work();
	CHECK(strtol(name, NULL, 10) == 0);
	CALLGRIND_STOP_INSTRUMENTATION;
	REQUEST(ADD_DESC, "Rounds: some\nmore");
	CALLGRIND_DUMP_STATS_AT(name);
}

static void as_codspeed(void)
{
	CHECK(RUNNING_ON_VALGRIND);
	printf("%d\n", getpid());
	REQUEST(ADD_OBJ_SKIP, "libc.so.6");
	CALLGRIND_DUMP_STATS_AT("Metadata: harness 1.0");
	measure("bench.c::small", 1);
	measure("bench.c::large", 30);
}

static void as_pytorch(void)
{
	printf("%d\n", getpid());
	fflush(stdout);
	CHECK(system("callgrind_control --stat") == 0);
	for (int part = 1; part <= 2; part++) {
		CALLGRIND_TOGGLE_COLLECT;
		REPEAT(part)
			work();
		CALLGRIND_TOGGLE_COLLECT;
		CALLGRIND_DUMP_STATS;
	}
}

static void as_cachegrind(void)
{
	static int cell;
	work();
	CALLGRIND_START_INSTRUMENTATION;
	work();
	REQUEST(CACHEGRIND_START, 0);
	work();
	__asm__ volatile("incl %0; lock incl %0" : "+m"(cell));
	REQUEST(CACHEGRIND_STOP, 0);
	work();
}

int main(int argc, char **argv)
{
	const char *way = argv[argc - 1];
	if (strcmp(way, "codspeed") == 0)
		as_codspeed();
	else if (strcmp(way, "pytorch") == 0)
		as_pytorch();
	else if (strcmp(way, "cachegrind") == 0)
		as_cachegrind();
	else
		wrapper();
	return 0;
}
