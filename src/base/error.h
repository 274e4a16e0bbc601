// A fallible function returns an error, or NULL. Its caller passes the error on or frees it.
#pragma once

struct error;

struct error *error_new(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));

// Appends the description of errno.
struct error *error_from_errno(const char *format, ...)
	__attribute__((format(printf, 1, 2), returns_nonnull));

const char *error_text(const struct error *error);
void error_free(struct error *error); // Accepts NULL.
