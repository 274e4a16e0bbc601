// Growable arrays. A zeroed one is empty; free(array.items) releases it.
#pragma once

#include "base/memory.h"

#include <stdint.h>

#define ARRAY_OF(type)                  \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

typedef ARRAY_OF(const char *) text_list;

// The value is computed first, so it may refer to the array's own items.
#define ARRAY_ADD(array, ...)                                                                \
	({                                                                                   \
		__typeof__(*(array).items) added_ = __VA_ARGS__;                             \
		if ((array).count == (array).capacity) {                                     \
			(array).capacity = (array).capacity * 2 + 16;                        \
			(array).items =                                                      \
				reallocate((array).items, (array).capacity, sizeof(added_)); \
		}                                                                            \
		(array).items[(array).count++] = added_;                                     \
	})

// Adds copies of the value until there are at least so many items.
#define ARRAY_EXTEND(array, least, ...)                \
	({                                             \
		while ((array).count < (least))        \
			ARRAY_ADD(array, __VA_ARGS__); \
	})

// NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name that is declared here.
#define ARRAY_FOR_EACH(item, array)                            \
	for (__typeof__(*(array).items) *item = (array).items; \
	     (size_t)(item - (array).items) < (array).count; item++)

// Drops the items for which the condition does not hold; the others keep their order.
#define ARRAY_KEEP(item, array, condition)                      \
	({                                                      \
		size_t kept_ = 0;                               \
		ARRAY_FOR_EACH(item, array)                     \
			if (condition)                          \
				(array).items[kept_++] = *item; \
		(array).count = kept_;                          \
	})
// NOLINTEND(bugprone-macro-parentheses)

#define ARRAY_SORT(array, compare)                                                            \
	((array).count ? qsort((array).items, (array).count, sizeof(*(array).items), compare) \
		       : (void)0)

// For comparison functions.
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

// How many sorted items start at or below the address. Each begins with its 64-bit address.
static inline size_t array_count_up_to(const void *items, size_t count, size_t size,
				       uint64_t address)
{
	size_t low = 0;
	while (low < count) {
		size_t middle = low + (count - low) / 2;
		if (*(const uint64_t *)((const char *)items + middle * size) <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
