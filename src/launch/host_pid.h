// Finds the id by which the collector knows a child. In a PID namespace of its own, the child has
// another one for itself, which may be that of a stranger outside.
#pragma once

#include "launch/process.h"

// `pid` is the child's own, and `segment` a session that the child has attached. Returns 0 if the
// child is nowhere to be found.
int host_pid_of_child(const struct process *parent, int pid, int segment);
