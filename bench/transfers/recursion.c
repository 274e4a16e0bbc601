// Recursion 100,000 deep, 100 times. An optional argument scales the work.
#include "workload.h"

#include <pthread.h>

static volatile long count;
NOINLINE void dive(long d)
{
	if (d)
		dive(d - 1);
	count++;
}
static void *body(void *depth)
{
	for (int i = 0; i < 100; i++)
		dive((long)depth);
	return 0;
}
int main(int argc, char **argv)
{
	pthread_t t;
	pthread_attr_t attr;
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 28);
	pthread_create(&t, &attr, body, (void *)(long)(100000 * SCALE));
	pthread_join(t, 0);
	printf("%ld\n", count);
}
