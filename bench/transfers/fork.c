// Children that exit at once. An optional argument scales the work.
#include "workload.h"

#include <sys/wait.h>

int main(int argc, char **argv)
{
	long sum = 0;
	for (long i = 0, n = 500 * SCALE; i < n; i++) {
		int status;
		if (!fork())
			_exit(1);
		wait(&status);
		sum += WEXITSTATUS(status);
	}
	printf("%ld\n", sum);
}
