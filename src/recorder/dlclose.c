// Forgets the sites of a closed library, since another may be loaded where it was.
#include "recorder/state.h"

#include <dlfcn.h>

__attribute__((visibility("default"))) int dlclose(void *handle)
{
	// In a static program there is no other, and the library just stays loaded.
	int (*next)(void *) = dlsym(RTLD_NEXT, "dlclose");
	int result = next ? next(handle) : 0;
	recorder_forget_unloaded();
	return result;
}
