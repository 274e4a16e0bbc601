// Tells the collector where the stack of a fiber or of a signal handler lies. Without that, it has
// to guess from distances.
#include "recorder/state.h"
#include "recorder/wrap.h"

#include <signal.h>
#include <ucontext.h>

static void announce_stack(const stack_t *stack)
{
	if (recorder_is_off)
		return;
	recorder_append(RECORD_STACK_LOW, (uint64_t)stack->ss_sp);
	recorder_append(RECORD_STACK_HIGH, (uint64_t)stack->ss_sp + stack->ss_size);
}

__attribute__((used)) static void *before_makecontext(const ucontext_t *context)
{
	announce_stack(&context->uc_stack);
	return NEXT_FUNCTION(makecontext);
}

WRAP_BY_JUMP(makecontext);

// Many programs without hooks call this, and they must not map the channel.
EXPORTED int sigaltstack(const stack_t *restrict stack, stack_t *restrict old)
{
	int result = NEXT_FUNCTION(sigaltstack)(stack, old);
	if (result == 0 && stack && !(stack->ss_flags & SS_DISABLE) && recorder_channel)
		announce_stack(stack);
	return result;
}
