#include "launch/host_pid.h"

#include "base/text.h"
#include "launch/proc_stat.h"

#include <dirent.h>
#include <string.h>

static bool has_line(int host_pid, const char *file, const char *pattern)
{
	CLEANUP(free_memory) char *path = format_text("/proc/%d/%s", host_pid, file);
	CLEANUP(free_memory) char *line = NULL;
	FILE *lines = fopen(path, "re");
	if (!lines)
		return false;
	bool is_found = false;
	for (size_t size = 0; !is_found && getline(&line, &size, lines) > 0;)
		is_found = text_matches(pattern, line);
	fclose(lines);
	return is_found;
}

// A process's innermost id ends its NSpid line, and a mapped segment shows its id as the inode.
static int search(int pid, int segment)
{
	CLEANUP(free_memory) char *ids = format_text("NSpid:*\t%d\n", pid);
	CLEANUP(free_memory) char *mapping = format_text("*:?? %d */SYSV*", segment);
	DIR *processes = opendir("/proc");
	if (!processes)
		return 0;
	int found = 0;
	for (struct dirent *entry; !found && (entry = readdir(processes));) {
		int candidate = (int)strtol(entry->d_name, NULL, 10);
		if (candidate && has_line(candidate, "status", ids) &&
		    has_line(candidate, "maps", mapping))
			found = candidate;
	}
	closedir(processes);
	return found;
}

int host_pid_of_child(const struct process *parent, int pid, int segment)
{
	if (parent->host_pid && proc_stat_read(pid, pid).parent == parent->host_pid)
		return pid;
	// An orphan that hides its mappings is not found, nor is anything without /proc.
	bool seems_outside = parent->host_pid == parent->pid && pid != 1;
	return search(pid, segment) ?: (seems_outside ? pid : 0);
}
