#include "base/json.h"

#include "base/memory.h"
#include "base/text.h"

void json_put_string(FILE *out, const char *text)
{
	CLEANUP(free_memory) char *printable = text_printable(text);
	putc_unlocked('"', out);
	for (const char *c = printable; *c; c++) {
		if (*c == '"' || *c == '\\')
			putc_unlocked('\\', out);
		putc_unlocked(*c, out);
	}
	putc_unlocked('"', out);
}
