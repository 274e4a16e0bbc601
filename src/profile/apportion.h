// Fills in a table of which only the sums of the rows and of the columns are known.
#pragma once

#include "base/array.h"

struct portion {
	uint32_t id;
	uint64_t amount;
};

typedef ARRAY_OF(struct portion) portion_list;

// It may be called twice for one cell.
typedef void cell_filler(void *context, uint32_t row, uint32_t column, uint64_t amount);

// Each row is divided as the columns are. Cells of less than `finest` are not, which keeps the
// table sparse, but every sum holds. The lists are used up.
void apportion(portion_list *rows, portion_list *columns, uint64_t finest, cell_filler *fill,
	       void *context);
