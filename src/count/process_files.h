// The files of one process. They outlast its programs, since an exec continues them.
#pragma once

#include "launch/process.h"

struct process_files {
	unsigned parts; // Written so far.
	char *log;	// The path of its own log, in Valgrind's place; or NULL.

	// With combined dumps: the file that it has begun, and the name that it wanted for it.
	char *combined, *combined_as_wanted;
	int combined_fd;       // Holds a lock on the file, which keeps other runs off it; or -1.
	uint64_t numbers_used; // For the names in that file.
};

// Only the client whose program the process runs now may use the result.
struct process_files *process_files_of(const struct process *process);

// The process has ended, or goes on unprofiled.
void process_files_close(const struct process *process);
