// Writes Cachegrind's profile format, which has lines but no objects and no calls.
#pragma once

#include "formats/callgrind.h"

// The profile is normalized. Of the header, only the command and the setup are written. Errors are
// left in the stream.
void cachegrind_write(FILE *out, const struct profile *profile,
		      const struct callgrind_header *header);
