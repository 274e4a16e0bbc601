#include "engine/linux/obstacles.h"

#include "engine/collector.h"
#include "engine/linux/own_program.h"
#include "engine/linux/seccomp.h"
#include "runtime/buffer.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <link.h>
#include <unistd.h>

// A debugger that is part of the run would find the engine where it expects its program. One that
// watches the whole run from outside knows better.
static bool has_profiled_tracer(void)
{
	struct buffer status = { 0 };
	const char *field = NULL;
	if (buffer_read_file(&status, "/proc/thread-self/status") == 0)
		field = text_find(status.text, "\nTracerPid:");
	long tracer = field ? text_number(&(const char *){ text_skip_words(field + 1, 1) }) : 0;
	buffer_free(&status);
	char path[32];
	struct stat file = { 0 };
	text_format(path, sizeof(path), "/proc/%ld/exe", tracer);
	return tracer && (SYSCALL(stat, path, &file) != 0 || own_program_is_engine(&file));
}

static bool can_read_libraries(void)
{
	const Elf64_Dyn *entry = _DYNAMIC;
	while (entry->d_tag != DT_NULL && entry->d_tag != DT_DEBUG)
		entry++;
	const struct r_debug *loaded = (const struct r_debug *)entry->d_un.d_ptr;
	for (const struct link_map *library = loaded ? loaded->r_map : NULL; library;
	     library = library->l_next)
		if (library->l_name[0] == '/' && SYSCALL(access, library->l_name, R_OK) != 0)
			return false;
	return true;
}

const char *obstacle_to_following(const struct thread *thread)
{
	if (seccomp_hinders_engine(thread))
		return "its seccomp filter may refuse the translator's system calls";
	if (has_profiled_tracer())
		return "a debugger or another tracer is attached to it with ptrace";
	if (!collector_is_in_reach())
		return "it has moved to another IPC namespace";
	if (SYSCALL(access, session->settings.engine_path, X_OK) != 0 || !can_read_libraries())
		return "it has changed its root or its user, and cannot reach everycall's files";
	return NULL;
}
