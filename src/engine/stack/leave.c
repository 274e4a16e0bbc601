#include "engine/thread.h"

#include "engine/collector.h"
#include "engine/probe.h"
#include "engine/stack/coroutine.h"
#include "engine/stack/inlined.h"

void thread_leave(struct thread *thread)
{
	struct slot *slot = thread->slot;
	uint32_t fragment = slot->fragment, position = slot->position;
	if (fragment) {
		if (thread->repeat_interrupted)
			probe_repeat_interrupted(slot, &thread->cpu);
		thread->repeat_interrupted = false;
		probe_thread_left(slot, fragment, position);
		thread->pc = cache_address_of(fragment, position);
		thread->stack_loaded =
			cache_position(fragment, position)->flags & POSITION_STACK_LOADED;
		slot->fragment = 0;
	}
	coroutine_dig_up(thread);
	inlined_expand(thread, fragment, position);
	if (fragment && position == session->fragments[fragment].length)
		probe_fragment_ended(slot, fragment);
}
