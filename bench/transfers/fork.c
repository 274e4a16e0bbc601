// Children that exit at once. An optional argument scales the work.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define SCALE (argc > 1 ? atof(argv[1]) : 1.0)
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
