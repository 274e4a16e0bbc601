#include "launch/proc_stat.h"

#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct proc_stat proc_stat_read(int pid, int thread_id)
{
	CLEANUP(free_memory) char *path = format_text("/proc/%d/task/%d/stat", pid, thread_id);
	CLEANUP(close_fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char line[256] = "";
	// The command's name, which may hold anything, is followed by ") STATE PARENT".
	const char *rest = read(fd, line, sizeof(line) - 1) > 0 ? strrchr(line, ')') : NULL;
	if (!rest || strlen(rest) < strlen(") S 0"))
		return (struct proc_stat){ 0 };
	return (struct proc_stat){ rest[2], (int)strtol(rest + 3, NULL, 10) };
}
