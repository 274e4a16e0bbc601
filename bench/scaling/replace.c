// Usage: replace patch|protect|map ROUNDS. Replaces a function at one address, and calls it through
// a pointer, again and again.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SIZE 4096
#define CALLS 50
#define ANY (PROT_READ | PROT_WRITE | PROT_EXEC)

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	char *code = mmap(NULL, SIZE, ANY, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	long sum = 0;
	for (int round = atoi(argv[2]); round--;) {
		if (!strcmp(argv[1], "map"))
			mmap(code, SIZE, ANY, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
		if (!strcmp(argv[1], "protect"))
			mprotect(code, SIZE, PROT_READ | PROT_WRITE);
		memcpy(code, "\xb8....\xc3", 6); // mov eax, round; ret
		memcpy(code + 1, &round, sizeof(round));
		if (!strcmp(argv[1], "protect"))
			mprotect(code, SIZE, PROT_READ | PROT_EXEC);
		for (int call = 0; call < CALLS; call++)
			sum += ((int (*)(void))code)();
	}
	printf("%ld\n", sum);
}
