// Writes the JSON of Chrome's Trace Event Format, which Perfetto, speedscope and Firefox read too.
#pragma once

#include "formats/excerpt.h"

struct error *chrome_write(FILE *out, struct excerpt *excerpt);
