// A kernel timer that kicks one thread out of its system call. The engine's lock guards it.
#pragma once

#include "engine/thread.h"

void kick_timer_start(const struct thread *thread, int64_t delay); // In real nanoseconds.
bool kick_timer_stop(void); // Returns whether the delay has passed.
