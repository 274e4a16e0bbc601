// Functions with frames of many kinds call each other at random, and leave by longjmp or, as C++,
// by exceptions. The program counts its own calls, and prints "CALLER CALLEE COUNT" lines.
#include <alloca.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

#define UNSEEN __attribute__((no_instrument_function, noinline))
#define FUNCTIONS 8
#define MAIN FUNCTIONS

typedef void function(int caller, int depth, jmp_buf *catcher);
extern function *const functions[FUNCTIONS];
static long calls[FUNCTIONS + 1][FUNCTIONS];
static unsigned long seed;

UNSEEN static unsigned below(unsigned limit)
{
	seed = seed * 6364136223846793005ul + 1442695040888963407ul;
	return (seed >> 33) % limit;
}

#ifdef __cplusplus
#define LEAVE(catcher) throw 1
#define TRY(here, call) \
	try {           \
		call;   \
	} catch (int) { \
	}
extern "C" {
#else
#define LEAVE(catcher) longjmp(*(catcher), 1)
#define TRY(here, call)    \
	if (!setjmp(here)) \
	call
#endif

#define FUNCTION(number, frame, catches)                                                          \
	__attribute__((noinline)) void f##number(int caller, int depth, jmp_buf *catcher)         \
	{                                                                                         \
		frame;                                                                            \
		__asm__ volatile("" : : "r"(room) : "memory");                                    \
		calls[caller][number]++;                                                          \
		for (volatile int left = depth < 9 ? below(4) : 0; left > 0; left = left - 1) {   \
			if (catches) {                                                            \
				jmp_buf here;                                                     \
				TRY(here, functions[below(FUNCTIONS)](number, depth + 1, &here)); \
			} else {                                                                  \
				functions[below(FUNCTIONS)](number, depth + 1, catcher);          \
			}                                                                         \
		}                                                                                 \
		if (catcher && !below(8))                                                         \
			LEAVE(catcher);                                                           \
	}

FUNCTION(0, char *room = 0, 0)
FUNCTION(1, char room[24], 0)
FUNCTION(2, char room[700], 0)
FUNCTION(3, char room[40000], 0)
FUNCTION(4, char *room = 0, 1)
FUNCTION(5, char room[3000], 1)
FUNCTION(6, void *room = alloca(1 + below(2000)), 0)
FUNCTION(7, char room[8], 0)

#ifdef __cplusplus
}
#endif

function *const functions[FUNCTIONS] = { f0, f1, f2, f3, f4, f5, f6, f7 };

int main(int argc, char **argv)
{
	seed = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	for (int i = 0; i < 300; i++)
		functions[below(FUNCTIONS)](MAIN, 0, NULL);
	for (int caller = 0; caller <= FUNCTIONS; caller++)
		for (int callee = 0; callee < FUNCTIONS; callee++)
			if (calls[caller][callee])
				printf(caller == MAIN ? "main%.0s f%d %ld\n" : "f%.1s f%d %ld\n",
				       &"012345678"[caller], callee, calls[caller][callee]);
	return 0;
}
