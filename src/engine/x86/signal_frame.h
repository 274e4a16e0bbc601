// The parts of signal handling that know the processor: the frame and the engine's handler.
#pragma once

#include "engine/thread.h"

extern const uint8_t context_register[16]; // Where a context keeps each general register.

void signal_handler(int number, siginfo_t *info, void *context);
bool signal_is_refused_write(const struct caught_signal *fault);

// These two return false if the program's stack cannot be written or read.
bool signal_frame_push(struct thread *thread, const struct caught_signal *signal,
		       const struct signal_action *action);
bool signal_frame_pop(struct thread *thread);
