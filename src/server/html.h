// Writes the viewer as one file that opens from disk: the page, and the answers that it will need.
#pragma once

#include "server/viewer.h"

// `event` is the one that shows first; NULL for the file's first.
struct error *html_write(FILE *out, const struct document *document, const char *event,
			 bool with_source_text);
