// A program with several scenarios, of which its first argument names one. A scenario passes if it
// returns.
#pragma once

#include "case.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)
#define RWX (RW | PROT_EXEC)

struct scenario {
	const char *name;
	void (*run)(void);
};

#define SCENARIO(name)                                                           \
	KEEP static void name(void);                                             \
	static const struct scenario entry_##name                                \
		__attribute__((used, section("scenarios"))) = { #name, (name) }; \
	static void name(void)

// Ends the scenario as skipped, unless this machine has what it needs.
#define NEEDS(condition, what)                    \
	do {                                      \
		if (!(condition)) {               \
			fputs(what "\n", stderr); \
			_exit(77);                \
		}                                 \
	} while (0)

extern const struct scenario __start_scenarios[], __stop_scenarios[];
static char *program_path;

static inline void *return_at_once(void *value)
{
	return value;
}

static inline void run_thread(void *(*body)(void *))
{
	pthread_t thread;
	pthread_attr_t small;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	CHECK(pthread_create(&thread, &small, body, NULL) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

// Goes on with another scenario, in a new program.
static inline void exec_scenario(const char *path, const char *name)
{
	execl(path, program_path, name, NULL);
	CHECK(!"exec");
}

int main(int argc, char **argv)
{
	CHECK(argc == 2);
	program_path = argv[0];
	setvbuf(stdout, NULL, _IONBF, 0);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	const struct scenario *scenario = __start_scenarios;
	while (scenario < __stop_scenarios && strcmp(scenario->name, argv[1]) != 0)
		scenario++;
	CHECK(scenario < __stop_scenarios);
	scenario->run();
	return 0;
}
