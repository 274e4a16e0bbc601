// One ELF file with its debug information. Addresses are link-time addresses, so one image serves
// every process that maps the file. Threads share it freely.
#pragma once

#include "symbols/definitions.h"
#include "symbols/functions.h"
#include "symbols/global_symbols.h"
#include "symbols/lines.h"
#include "symbols/subprograms.h"

#include <sys/stat.h>

struct image;

// Takes the descriptor. Returns NULL if the file is not a 64-bit ELF file.
struct image *image_open(int fd, const char *path, bool with_inlined);
struct image *image_open_vdso(void);
void image_close(struct image *image);

const char *image_path(const struct image *image);
const struct functions *image_functions(const struct image *image);
const char *image_build_id(const struct image *image); // In hex; or NULL.

// Of one of its pieces that has a name. The text lasts as long as the image.
const char *image_demangled_name(struct image *image, const struct piece *piece);

global_list image_globals(struct image *image); // The image keeps the list.

// The file itself, and the one that has its symbols. Not for concurrent use.
Elf *image_elf(const struct image *image);
Elf *image_debug_elf(const struct image *image);

// Returns NULL if there is no debug information. To be closed before the image, and
// not for use beside other threads.
struct subprograms *image_open_subprograms(struct image *image);

struct image_layout {
	uint64_t start, end;		 // Of its segments.
	uint64_t relro_start, relro_end; // Of the data that becomes read-only; both 0 if none does.
	bool is_pic;
};
struct image_layout image_layout(const struct image *image);

// A hash of the versions of the file and of its debug file. It is 0 if there is no file, or if its
// next change could go unnoticed.
uint64_t image_fingerprint(const struct image *image);

// Whether the file has changed since it was opened. It is mapped, so it must not be read then.
bool image_is_overwritten(const struct image *image);

// Whether the two are one file, or copies of one, stripped or not. Not for concurrent use.
bool image_has_same_code(const struct image *a, const struct image *b);

// The address of the executable code at the page-aligned file offset.
bool image_address_of_offset(const struct image *image, uint64_t offset, uint64_t *address);

struct source_line image_line(struct image *image, uint64_t address);

// Calls the visitor with the entries of the unit that holds the address, and returns its answer; or
// false if there is no such unit. No other thread reads the debug information meanwhile.
typedef bool unit_visitor(Dwarf_Die *entries, uint64_t address, void *context);
bool image_visit_unit(struct image *image, uint64_t address, unit_visitor *visit, void *context);
struct definitions *image_definitions(struct image *image); // Only for a visitor.

// Does ahead of time what image_line() would have to: the first reads the index of units, and the
// second one unit, unless another thread is at work on the image.
void image_prepare_index(struct image *image);
bool image_prepare_line(struct image *image, uint64_t address);

// For an image whose lines will be asked for many more times: they are quicker to find in the
// cache.
void image_save_lines(struct image *image);
