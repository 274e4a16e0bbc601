// Five million calls with two integer arguments. Prints this thread's CPU nanoseconds per call.
#include <stdio.h>
#include <time.h>

__attribute__((noipa)) long pair(long first, long second)
{
	return first * 3 + second;
}

enum {
	calls = 5000000
};

int main(void)
{
	struct timespec start, end;
	long sum = 1;
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (long call = 0; call < calls; call++)
		sum = pair(sum % 1024, call);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	double ns = (end.tv_sec - start.tv_sec) * 1e9 + (end.tv_nsec - start.tv_nsec);
	printf("%.2f\n", ns / calls);
}
