// What /proc says of a process or a thread.
#pragma once

struct proc_stat {
	char state; // R, S, D, Z and so on; 0 if there is no such thread.
	int parent;
};

// For the process itself, `thread_id` is its id.
struct proc_stat proc_stat_read(int pid, int thread_id);
