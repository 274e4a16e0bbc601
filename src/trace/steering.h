// `everycall control` for a running trace. The collector does it all; the program notices nothing.
#pragma once

#include "launch/control.h"
#include "trace/drain.h"

struct trace_steering {
	struct drain *drain;
	int program;
	int listeners[2];	     // Under the command's process id, and the program's.
	struct control_message dump; // Answered when its snapshot is in the file.
};

void trace_steering_start(struct trace_steering *steering, struct drain *drain, int waiter,
			  int program);
void trace_steering_poll(struct trace_steering *steering);
void trace_steering_stop(struct trace_steering *steering);
