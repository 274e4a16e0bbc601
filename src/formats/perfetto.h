// Writes Perfetto's own format: track events in protobuf, with each function's name stored once.
#pragma once

#include "formats/excerpt.h"

struct error *perfetto_write(FILE *out, struct excerpt *excerpt);
