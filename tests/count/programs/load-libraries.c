// Loads ./0.so, ./1.so and so on, as many as the argument says, and calls plugin() in each.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words)
{
	for (int i = 0; count > 1 && i < atoi(words[1]); i++) {
		char path[32];
		snprintf(path, sizeof(path), "./%d.so", i);
		((int (*)(void))dlsym(dlopen(path, RTLD_NOW), "plugin"))();
	}
}
