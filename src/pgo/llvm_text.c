// LLVM's text sample profile:
//
//     main:6554:1             name, total, calls
//      5.1: 100               line offset, discriminator, count
//      10: 1 unrolled:1       the same, and the calls made there
//      6: blend:3500          an inlined call and its total; its own lines are one space deeper
#include "pgo/writers.h"

#include <inttypes.h>

// Leaves room for the compiler's sums.
#define LARGEST_COUNT (1ul << 30)

static void write_place(FILE *out, int depth, struct line_place place)
{
	fprintf(out, "%*s%u", depth, "", place.offset);
	if (place.discriminator)
		fprintf(out, ".%u", place.discriminator);
}

static void write_body(FILE *out, const struct record *record, int depth, uint64_t divisor)
{
	ARRAY_FOR_EACH(line, record->lines) {
		write_place(out, depth, line->place);
		fprintf(out, ": %" PRIu64, scaled(line->count, divisor));
		for (uint32_t i = 0; i < line->target_count; i++) {
			const struct call_target *target =
				&record->targets.items[line->first_target + i];
			fprintf(out, " %s:%" PRIu64, target->name, scaled(target->count, divisor));
		}
		fputc('\n', out);
	}
	ARRAY_FOR_EACH(inlined, record->inlined) {
		write_place(out, depth, (*inlined)->place);
		fprintf(out, ": %s:%" PRIu64 "\n", (*inlined)->name,
			scaled((*inlined)->total, divisor));
		write_body(out, *inlined, depth + 1, divisor);
	}
}

uint64_t llvm_text_write(FILE *out, const struct sample_profile *profile)
{
	uint64_t divisor = scale_divisor(records_largest_count(&profile->functions), LARGEST_COUNT);
	ARRAY_FOR_EACH(function, profile->functions) {
		fprintf(out, "%s:%" PRIu64 ":%" PRIu64 "\n", (*function)->name,
			scaled((*function)->total, divisor), scaled((*function)->head, divisor));
		write_body(out, *function, 1, divisor);
	}
	return divisor;
}
