// Runs a script in Duktape, a JavaScript engine of many small functions.
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	static char script[1 << 16];
	FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
	if (!file || !fread(script, 1, sizeof(script) - 1, file))
		return 2;
	duk_context *context = duk_create_heap_default();
	int failed = duk_peval_string(context, script);
	puts(duk_safe_to_string(context, -1));
	return failed;
}
