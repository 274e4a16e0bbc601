// The Valgrind that the stand-in hides, to which it leaves the tools that it lacks.
#pragma once

// Returns the path of the first `valgrind` on PATH that does not lead back to everycall, or NULL.
char *next_valgrind_find(void);
