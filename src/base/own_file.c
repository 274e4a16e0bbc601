#include "base/own_file.h"

#include "base/memory.h"
#include "base/text.h"

struct error *own_file_find(const char *name, const char *folder, char path[PATH_MAX])
{
	CLEANUP(free_memory) char *own = realpath("/proc/self/exe", NULL);
	if (!own)
		return error_from_errno("cannot read /proc/self/exe; is /proc mounted?");
	int length = (int)(text_base_name(own) - own);
	CLEANUP(free_memory) char *built = format_text("%.*s%s", length, own, name);
	CLEANUP(free_memory)
	char *installed = format_text("%.*s../%s/%s", length, own, folder, name);
	if (realpath(built, path) || realpath(installed, path))
		return NULL;
	return error_new("cannot find %s beside %s or in ../%s", name, own, folder);
}
