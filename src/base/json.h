// For JSON that is written as a stream, being too large to build in memory.
#pragma once

#include <stdio.h>

// Writes the text in quotes. Control characters and bytes that are not UTF-8 are spelled out first,
// as text_printable() does.
void json_put_string(FILE *out, const char *text);
