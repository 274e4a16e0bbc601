// Two generated functions follow each other at one address: `first`, of 10 instructions, is called
// 100 times, and then `second`, of 20, 10 times. Prints the path of its perf map.
//
// With "rewrite" the page has been written often before, and with "tiers" one form of a function
// calls another. With "vfork" a child closes its copy of the map's descriptor. "stale" and
// "foreign" spoil the map's age and owner.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void generate(int map, char *code, int instructions, const char *name, int calls)
{
	memset(code, 0x90, instructions - 1);
	code[instructions - 1] = 0xc3;
	dprintf(map, "0x%lx ", (long)code);
	dprintf(map, "%x %s\n", instructions, name);
	while (calls--)
		((void (*)(void))code)();
}

int main(int argc, char **argv)
{
	const char *way = argc > 1 ? argv[1] : "";
	char path[64], *code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sprintf(path, "/tmp/perf-%d.map", getpid());
	puts(path);
	int map = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	if (!strcmp(way, "vfork") && !vfork())
		_exit(close(map));
	for (int i = 0; !strcmp(way, "rewrite") && i < 20; i++)
		generate(map, code + 64, 1, "other", 1);
	if (!strcmp(way, "tiers")) {
		generate(map, code + 128, 1, "LazyCompile:*f", 0); // As Node 18 writes it.
		generate(map, code + 96, 6, "JS:~f", 0);
		memcpy(code + 96, "\xe8\x1b\0\0\0", 5); // call code + 128
		((void (*)(void))(code + 96))();
	}
	generate(map, code, 10, "first", 100);
	generate(map, code, 20, "second", 10);
	if (!strcmp(way, "stale"))
		return futimens(map, (struct timespec[2]){ { 1 }, { 1 } });
	return strcmp(way, "foreign") ? 0 : fchown(map, 12345, -1);
}
