// Maps link-time addresses to source lines. A unit's table is read when it is first needed.
// Not for concurrent use.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

// The line that the addresses from `start` up to `end` belong to.
struct source_line {
	uint64_t start, end;
	const char *file; // NULL if unknown. Equal names are the same pointer, until lines_close().
	uint32_t number;
	const char
		*inlined; // The symbol of the innermost inlined function, or NULL; unique likewise.
};

struct lines;

// Returns NULL if the file has no lines. Damage draws one warning, which names `path`.
struct lines *lines_open(Elf *elf, int fd, const char *path, bool with_inlined);
void lines_close(struct lines *lines); // Accepts NULL.

// Whether finding the address would read from the file.
bool lines_must_read(const struct lines *lines, uint64_t address);

// Whether the function at the address takes the address of its result before its arguments.
bool lines_has_result_pointer(struct lines *lines, uint64_t address);

struct source_line lines_find(struct lines *lines, uint64_t address);
