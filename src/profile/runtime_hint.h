// Advice for a profile whose costliest function belongs to a language's runtime.
#pragma once

// Returns a sentence on how to see the program's own functions, or NULL.
const char *runtime_hint(const char *function, const char *object);
