#include "cli/next_valgrind.h"

#include "base/memory.h"
#include "base/text.h"
#include "launch/program.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT_START_SIZE 4096

// Any installation's stand-in is a link to its `everycall`. A script that starts one names it too.
static bool is_no_stand_in(const char *path)
{
	CLEANUP(free_memory) char *real = realpath(path, NULL);
	CLEANUP(free_memory) char *own = realpath("/proc/self/exe", NULL);
	if (!real || strcmp(text_base_name(real), "everycall") == 0 || strcmp(real, own ?: "") == 0)
		return false;
	CLEANUP(close_fd) int fd = open(real, O_RDONLY | O_CLOEXEC);
	char start[SCRIPT_START_SIZE] = "";
	bool is_script = read(fd, start, sizeof(start) - 1) > 0 && text_after(start, "#!");
	return !is_script || !(strstr(start, "everycall") || strstr(start, "compat/valgrind"));
}

char *next_valgrind_find(void)
{
	return program_find_where("valgrind", is_no_stand_in);
}
