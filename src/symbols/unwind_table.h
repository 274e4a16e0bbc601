// Reads the extents of functions from .eh_frame, which a stripped file still has.
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

// `starts_inside` says that the code starts with a frame already built, so no call leads there.
typedef void unwind_visitor(void *context, uint64_t start, uint64_t size, bool starts_inside);

void unwind_table_read(Elf *elf, unwind_visitor *visit, void *context);
