// The engine's executable. It becomes the user's program: see enum engine_argument.
#include "engine/cache/cache.h"
#include "engine/cache/saved_code.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/heap_probe.h"
#include "engine/linux/handover.h"
#include "engine/linux/loader.h"
#include "engine/linux/new_interfaces.h"
#include "engine/linux/signals.h"
#include "engine/probe.h"
#include "engine/scopes.h"
#include "engine/stack/frames.h"
#include "engine/timeline_probe.h"
#include "engine/x86/decode.h"
#include "engine/x86/host.h"
#include "engine/x86/vector_state.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

static struct handover handover;
static struct invocation invocation;
static struct thread *thread;

// The program has not asked for the engine, and keeps its own exit status.
static void run_natively(const char *problem)
{
	const char *format = "process %ld goes on unprofiled: %s";
	if (session) {
		collector_warn(format, SYSCALL(getpid), problem);
	} else {
		char text[256], line[sizeof(text) + 32];
		text_format(text, sizeof(text), format, SYSCALL(getpid), problem);
		SYSCALL(write, 2, line,
			text_format(line, sizeof(line), "everycall: warning: %s\n", text));
	}
	if (thread && thread->actions)
		signals_before_exec(thread);
	handover_run_natively(&handover, &invocation);
}

static void join_session(void)
{
	long error;
	struct session *prepared = segment_attach(handover.segment, sizeof(*prepared), &error);
	if (!prepared)
		fail("cannot attach the collector's shared memory: %s", text_of_error(error));
	collector_join(prepared, handover.segment);
}

static void read_arguments(char **argv, char **environment)
{
	char **end = environment;
	while (*end)
		end++;
	handover = handover_read(argv[ENGINE_ARGUMENT_SESSION]);
	invocation = (struct invocation){ argv[ENGINE_ARGUMENT_PROGRAM], handover.program_fd,
					  argv + ENGINE_ARGUMENT_COUNT, environment,
					  (const Elf64_auxv_t *)(end + 1) };
	if (handover.follows_exec)
		fail_set_rescue(run_natively);
	else
		handover.limits = memory_limits_take_over();
}

int main(int argc, char **argv, char **environment)
{
	if (argc <= ENGINE_ARGUMENT_COUNT)
		fail("this program is a part of everycall; run `everycall count`");
	read_arguments(argv, environment);
	join_session();
	host_start(loader_auxv_value(invocation.auxv, AT_HWCAP2),
		   loader_variable(&invocation, HOST_LACKS_VARIABLE));
	const char *problem;
	thread = thread_create(true, 0, &problem);
	if (!thread)
		fail("there is no memory for the counters: %s", problem);
	thread->limits = &handover.limits;
	host_set_slot(thread->slot);
	signals_start(thread);
	if (SYSCALL(prctl, PR_GET_MDWE) > 0)
		fail("PR_SET_MDWE forbids the writable code that the translator needs");
	cache_start();
	collection_start();
	probe_start_call_stacks();
	decode_start();
	probe_start_heap(thread);
	probe_start_timeline(invocation.arguments);

	loader_load(&invocation, thread);
	fail_set_rescue(NULL);
	saved_code_restore();
	struct code_address entry = code_address_of(thread->pc);
	frames_open_root(thread, scope_for_root(&entry));
	vector_state_reset();
	host_release_thread_pointer();
	thread_start(thread);
}
