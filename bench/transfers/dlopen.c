// Load, call and unload libm (do not link it). An optional argument scales the work.
#include "workload.h"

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
