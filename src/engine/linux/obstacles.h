// Whether a new engine could run in this process, in place of the program that it is about to exec.
#pragma once

#include "engine/thread.h"

// Returns why not, or NULL.
const char *obstacle_to_following(const struct thread *thread);
