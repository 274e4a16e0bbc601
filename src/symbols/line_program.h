// Runs a unit's DWARF line program.
//
// libdw is several times slower, and rejects a table whose discriminators need more than 24 bits,
// as those of LLVM's pseudo-probes and flow-sensitive profiles do.
#pragma once

#include "symbols/line_header.h"

#define NO_LINE_FILE UINT32_MAX

// Holds from its address up to the next row's. Where nothing is known, the line is 0 and there is
// no file.
struct line_row {
	uint64_t address;
	uint32_t file; // For line_header_path().
	uint32_t line, discriminator;
};

typedef ARRAY_OF(struct line_row) line_rows;

// Warns if the table is damaged, and keeps what could be read. The caller frees the header.
void line_program_read(struct debug_info *info, struct unit *unit, struct line_header *header,
		       line_rows *rows);

typedef void sequence_visitor(void *context, uint64_t start, uint64_t end);

// Says which addresses the table covers, and keeps no rows. Returns false if it is damaged.
bool line_program_visit_sequences(const struct line_header *header, sequence_visitor *visit,
				  void *context);

// Lowers *end to where the answer may change.
struct line_row line_rows_find(const line_rows *rows, uint64_t address, uint64_t *end);
