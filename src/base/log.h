// Messages on standard error. Each is one line, with any control characters in it spelled out.
#pragma once

#include "base/error.h"

#include <stdbool.h>

void log_set_prefix(const char *prefix); // It is not copied.
void log_set_quiet(bool quiet);
bool log_is_quiet(void);

void log_note(const char *format, ...) __attribute__((format(printf, 1, 2))); // Unless quiet.
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(struct error *error); // Frees it.
