#include "symbols/demangle.h"

#include "base/memory.h"

#include <string.h>

// libiberty's header would otherwise declare its own.
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

bool is_mangled(const char *symbol)
{
	return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *demangle(const char *symbol)
{
	if (!is_mangled(symbol))
		return copy_bytes(symbol, strlen(symbol));
	const char *version = strchrnul(symbol, '@');
	CLEANUP(free_memory) char *bare = copy_bytes(symbol, version - symbol);
	CLEANUP(free_memory) char *name = cplus_demangle(bare, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
	return format_text("%s%s", name ?: bare, version);
}

char *demangle_drop_parameters(const char *name)
{
	const char *c = strrchr(name, ')');
	for (int depth = 0; c && c > name; c--) {
		depth += (*c == ')') - (*c == '(');
		if (!depth)
			return copy_bytes(name, c - name);
	}
	return NULL;
}
