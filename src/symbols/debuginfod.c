#include "symbols/debuginfod.h"

#include "base/log.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <pthread.h>
#include <string.h>

// The library brings libcurl and some thirty others, which would double the time of a short run.
// So it is loaded only when it is needed.
#define LIBRARY_FUNCTION(name) ((__typeof__(name) *)dlsym(library, #name))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // Guards the rest.
static void *library;
static debuginfod_client *client;
static bool has_failed;
static const char *unannounced_user;

// The library calls this while it waits, also for a server that turns out not to have the file.
static int announce_download(debuginfod_client *caller, long done, long total)
{
	(void)total;
	if (unannounced_user && done > 0 && LIBRARY_FUNCTION(debuginfod_get_url)(caller))
		log_note("downloading the debug information of %s", take(unannounced_user));
	return 0;
}

static bool start_client(void)
{
	library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
	client = library ? LIBRARY_FUNCTION(debuginfod_begin)() : NULL;
	if (client)
		LIBRARY_FUNCTION(debuginfod_set_progressfn)(client, announce_download);
	else
		log_warning(DEBUGINFOD_URLS_ENV_VAR " has no effect: %s",
			    dlerror() ?: "libdebuginfod cannot start");
	return client;
}

static struct elf_file fetch(const char *build_id, const char *user)
{
	CLEANUP(free_memory) char *path = NULL;
	unannounced_user = user;
	int result = LIBRARY_FUNCTION(debuginfod_find_debuginfo)(
		client, (const unsigned char *)build_id, 0, &path);
	if (result >= 0 || result == -ENOENT)
		return elf_file_open(MAX(result, -1), path);
	// The program waits, and each of its files would wait as long again.
	has_failed = result == -ETIME || result == -ECONNREFUSED || result == -EHOSTUNREACH;
	log_warning("the servers of " DEBUGINFOD_URLS_ENV_VAR " gave nothing for %s (%s)%s", user,
		    strerror(-result), has_failed ? ", and are not asked again" : "");
	return NO_ELF_FILE;
}

struct elf_file debuginfod_fetch(const char *build_id, const char *user)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);
	if (!build_id || !urls || !urls[strspn(urls, " ")])
		return NO_ELF_FILE;
	pthread_mutex_lock(&lock);
	has_failed = has_failed || (!client && !start_client());
	struct elf_file file = has_failed ? NO_ELF_FILE : fetch(build_id, user);
	pthread_mutex_unlock(&lock);
	return file;
}
