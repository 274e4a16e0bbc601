// Load, call and unload libm (do not link it). An optional argument scales the work.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))
#define SCALE (argc > 1 ? atof(argv[1]) : 1.0)
#include <dlfcn.h>
int main(int argc, char **argv)
{
	double sum = 0;
	for (long i = 0, n = 1500 * SCALE; i < n; i++) {
		void *h = dlopen("libm.so.6", RTLD_NOW);
		sum += ((double (*)(double))dlsym(h, "cos"))(i);
		dlclose(h);
	}
	printf("%.3f\n", sum);
}
