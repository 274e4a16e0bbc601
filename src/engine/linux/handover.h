// What an engine is told when it starts, as the numbers in its argument ENGINE_ARGUMENT_SESSION.
// The command gives only the first. An engine that follows an exec gives them all.
#pragma once

#include "engine/linux/loader.h"
#include "engine/linux/memory_limits.h"

#define HANDOVER_SIZE 128

struct handover {
	int segment;
	bool follows_exec;
	int program_fd; // If the program's path may not lead to it any more; otherwise -1.
	struct memory_limits limits;
};

void handover_write(const struct handover *handover, char text[HANDOVER_SIZE]);
struct handover handover_read(const char *text);

// For an engine that follows an exec and cannot start. Runs the program natively, and returns only
// if that fails too.
void handover_run_natively(const struct handover *handover, const struct invocation *invocation);
