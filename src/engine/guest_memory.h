// Copies from and to the program's memory, where any address may be bad.
#pragma once

#include <stddef.h>
#include <stdint.h>

// These return 0 or -EFAULT. Writing takes the lock if it meets a protected page, so use the last
// form while holding it.
long guest_read(void *to, uint64_t from, size_t size);
long guest_write(uint64_t to, const void *from, size_t size);
long guest_write_locked(uint64_t to, const void *from, size_t size);

// Returns the string's length, -EFAULT or -ENAMETOOLONG.
long guest_read_string(char *to, uint64_t from, size_t size);
