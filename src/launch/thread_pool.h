// Threads that are used again, since making one is a large part of serving a short process.
#pragma once

// Starts the job at once, in an idle thread or in a new one. Returns 0 or an errno value.
int thread_pool_run(void (*job)(void *argument), void *argument);
