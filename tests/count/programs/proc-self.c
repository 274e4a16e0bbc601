// The process's directory in /proc describes the program, and not the translator.
#include "scenario.h"

#include <limits.h>
#include <sys/stat.h>

static void check_link(int directory, const char *path)
{
	char wanted[PATH_MAX], found[PATH_MAX] = "";
	struct stat program, by_name, opened;
	CHECK(realpath(program_path, wanted) && stat(program_path, &program) == 0);
	CHECK(readlinkat(directory, path, found, sizeof(found) - 1) > 0 && !strcmp(found, wanted));
	CHECK(fstatat(directory, path, &by_name, 0) == 0 && by_name.st_ino == program.st_ino);
	CHECK(fstat(openat(directory, path, O_RDONLY), &opened) == 0 &&
	      opened.st_ino == program.st_ino);
}

static void *check_every_path(void *unused)
{
	const char *formats[] = { "/proc/self/exe", "/proc/thread-self/exe",
				  "/proc/%d/exe",   "/proc/self/task/%d/exe",
				  "/dev/fd/../exe", "//proc/./self/fd/../exe" };
	for (size_t i = 0; i < sizeof(formats) / sizeof(*formats); i++) {
		char path[64];
		snprintf(path, sizeof(path), formats[i], gettid());
		check_link(AT_FDCWD, path);
	}
	check_link(open("/proc/self", O_RDONLY), "exe");
	check_link(open("/proc", O_PATH), "self/exe");
	return NULL;
}

SCENARIO(exe_by_every_path)
{
	check_every_path(NULL);
	run_thread(check_every_path);
}

SCENARIO(exe_after_its_deletion)
{
	char command[PATH_MAX];
	snprintf(command, sizeof(command), "cp '%s' copy", program_path);
	CHECK(system(command) == 0);
	exec_scenario("./copy", "delete_own_file");
}

SCENARIO(delete_own_file)
{
	char name[PATH_MAX] = "";
	CHECK(unlink("copy") == 0 && readlink("/proc/self/exe", name, sizeof(name) - 1) > 0);
	CHECK(!strcmp(basename(name), "copy (deleted)"));
	exec_scenario("/proc/self/exe", "started_again");
}

SCENARIO(started_again)
{
	puts("started again");
}

// Redis's crash handler tests its memory so.
SCENARIO(rewrite_all_writable_mappings)
{
	char line[PATH_MAX], access[5];
	unsigned long start, end, total = 0, named = 0, size;
	FILE *maps = fopen("/proc/self/maps", "r");
	while (fgets(line, sizeof(line), maps)) {
		CHECK(sscanf(line, "%lx-%lx %4s", &start, &end, access) == 3);
		CHECK(!strstr(line, "everycall-engine") && !strstr(line, "SYSV"));
		named += strstr(line, "[stack]") || strstr(line, "[heap]");
		total += end - start;
		for (; access[1] == 'w' && start < end; start += PAGE)
			__asm__ volatile("notb (%0); notb (%0)" : : "r"(start) : "memory");
	}
	CHECK(named == 2 && total < 16 << 20);
	CHECK(fscanf(fopen("/proc/self/statm", "r"), "%lu", &size) == 1 && size * PAGE < 16 << 20);
}
