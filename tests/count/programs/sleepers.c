// Two threads that each sleep five times, at once.
#include "case.h"

#include <pthread.h>

KEEP void *nap(void *unused)
{
	REPEAT(5)
		usleep(10000);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, nap, NULL);
	nap(NULL);
	return pthread_join(thread, NULL);
}
