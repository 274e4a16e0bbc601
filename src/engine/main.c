// The engine's executable. It becomes the user's program: see enum engine_argument.
#include "engine/cache/cache.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/linux/loader.h"
#include "engine/linux/signals.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/x86/decode.h"
#include "engine/x86/host.h"
#include "engine/x86/signal_frame.h"
#include "runtime/text.h"

static void join_session(const char *argument)
{
	long error, segment = text_number(&argument);
	struct session *prepared = segment_attach(segment, sizeof(*prepared), &error);
	if (!prepared)
		fail("cannot attach the collector's shared memory: %s", text_of_error(error));
	collector_join(prepared, (int)segment);
}

int main(int argc, char **argv, char **environment)
{
	if (argc <= ENGINE_ARGUMENT_COUNT)
		fail("this program is a part of everycall; run `everycall count`");
	char **end = environment;
	while (*end)
		end++;
	struct invocation invocation = { argv[ENGINE_ARGUMENT_PROGRAM],
					 argv + ENGINE_ARGUMENT_COUNT, environment,
					 (const Elf64_auxv_t *)(end + 1) };

	join_session(argv[ENGINE_ARGUMENT_SESSION]);
	host_start(loader_auxv_value(invocation.auxv, AT_HWCAP2),
		   loader_variable(&invocation, HOST_LACKS_VARIABLE));
	static struct memory_limits limits;
	limits = memory_limits_take_over();
	struct thread *thread = thread_create(true);
	if (!thread)
		fail("cannot make shared memory for the counters; check `ulimit -v` and "
		     "kernel.shmmax");
	thread->limits = &limits;
	host_set_slot(thread->slot);
	signals_start(thread);
	cache_start();
	collection_start();
	decode_start();
	probe_start_timeline(invocation.arguments);

	loader_load(&invocation, thread);
	struct code_address entry = code_address_of(thread->pc);
	frames_open_root(thread, scope_for_root(&entry));
	signal_frame_reset_vectors();
	host_release_thread_pointer();
	thread_start(thread);
}
