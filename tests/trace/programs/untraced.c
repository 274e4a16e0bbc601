// Calls that a trace through the translator must nest and end rightly, with no hook to say so.
#include "case.h"

#include <pthread.h>
#include <setjmp.h>

static jmp_buf escape;

KEEP void nap(void)
{
	usleep(20000);
	NOPS(1);
}

// Each of these two is a single jump.
KEEP void relay(void)
{
	nap();
}

KEEP void forward(void)
{
	relay();
}

KEEP void leap(void)
{
	longjmp(escape, 1);
}

KEEP void on_signal(int number, siginfo_t *info, void *context)
{
	forward();
}

KEEP void *in_thread(void *unused)
{
	forward();
	return unused;
}

// A call that seems to last through one of these has not ended when it should.
static void pause_long(void)
{
	usleep(300000);
}

int main(void)
{
	pthread_t thread;
	forward();
	pause_long();
	if (!setjmp(escape))
		leap();
	pause_long();
	handle(SIGUSR1, on_signal, 0);
	raise(SIGUSR1);
	pause_long();
	pthread_create(&thread, NULL, in_thread, NULL);
	return pthread_join(thread, NULL);
}
