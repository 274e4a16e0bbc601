#include "profile/runtime_hint.h"

#include "base/text.h"
#include "profile/function_name.h"
#include "profile/profile.h"

#include <string.h>

const char *runtime_hint(const char *function, const char *object)
{
	if (text_matches("_PyEval_EvalFrameDefault*", function))
		return "to see Python's own functions, run Python 3.12 or later with -X perf, "
		       "and count with --obj-skip='*python*'";
	if (text_matches_any("Builtins_*Handler,Builtins_InterpreterEntryTrampoline", function))
		return "to see JavaScript's own functions, run node with --perf-basic-prof "
		       "--always-sparkplug";
	if (function_name_is_address(function) && !text_ends_with(function, "[PLT]") &&
	    strcmp(object, UNKNOWN_NAME) == 0)
		return "generated code gets its names from a perf map: run node with "
		       "--perf-basic-prof, or java with -XX:+UnlockDiagnosticVMOptions "
		       "-XX:+DumpPerfMapAtExit";
	return NULL;
}
