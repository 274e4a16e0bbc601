// What to call a profile's parts and threads.
#pragma once

#include "profile/profile.h"

// The name that the program or its user gave to a dump, such as a benchmark's; or NULL.
const char *parts_label(const struct profile *profile, uint32_t part);

// Each returns new text, such as that in its comment.
char *parts_title(const struct profile *profile, uint32_t part);	 // part 2: parse
char *parts_thread_title(const struct profile *profile, uint32_t part);	 // thread 3 of 47 (io)
char *parts_process_title(const struct profile *profile, uint32_t part); // process 47: cc a.c
char *parts_program(const struct profile *profile, uint32_t part);	 // cc
