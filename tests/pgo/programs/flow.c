// Control flow that the translator treats specially: a string instruction, a short loop at a
// function's entry, calls that never return, a conditional tail call, and a handler that calls
// itself through a table.
#include <setjmp.h>
#include <stdlib.h>

static volatile int sink;
static jmp_buf back;

__attribute__((noinline)) void fill(char *bytes, long size)
{
	__asm__ volatile("rep stosb" : "+D"(bytes), "+c"(size) : "a"(0) : "memory");
}

__attribute__((noinline)) void spin(void)
{
	while (++sink & 63)
		;
}

__attribute__((noinline)) void escape(int value)
{
	if (value % 3)
		longjmp(back, 1);
}

__attribute__((noinline, minsize)) void spin_if(int value)
{
	if (value & 1)
		spin();
}

typedef int handler(const char *next);
static handler step, stop;
static handler *volatile handlers[] = { stop, step };

static int step(const char *next)
{
	sink += 64;
	return handlers[*next == 's'](next + 1);
}

static int stop(const char *next)
{
	return *next;
}

int main(void)
{
	static char bytes[5000];
	for (volatile int i = 0; i < 12; i++) {
		fill(bytes, 40);
		spin_if(i);
		handlers[1]("sssss..");
		if (!setjmp(back))
			escape(i);
	}
	exit(0);
}
