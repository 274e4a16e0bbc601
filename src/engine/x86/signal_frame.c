// Builds and takes down the frame that the kernel puts on a program's stack for a handler.
#include "engine/linux/signals.h"

#include "engine/cache/code_watch.h"
#include "engine/collection.h"
#include "engine/guest_memory.h"
#include "engine/stack/frames.h"
#include "engine/stack/transfer.h"
#include "engine/world.h"
#include "engine/x86/signal_frame.h"
#include "engine/x86/vector_state.h"
#include "runtime/memory.h"

#include <errno.h>
#include <ucontext.h>

#define RED_ZONE 128
#define FRAME_PADDING 96 // At most, for alignment.
#define SMALLEST_ALTERNATE_STACK 2048
#define AUTODISARM (1u << 31)
#define FLAG_RESUME 0x10000
#define CONTEXT_FLAGS 7 // The frame has extended state and a stack segment.
#define USER_SEGMENTS 0x002b000000000033ul

// The kernel's layouts, which are shorter than the C library's.
struct kernel_context {
	uint64_t flags, link;
	stack_t stack;
	greg_t registers[NGREG];
	uint64_t vector_state;
	// The kernel leaves eight words unused. Three say how the thread was interrupted.
	uint64_t interrupted_pc, interrupted_stack, stack_loaded, unused[5];
	uint64_t mask;
};

_Static_assert(sizeof(struct kernel_context) == 304, "the kernel's layout");

struct signal_frame {
	uint64_t return_address;
	struct kernel_context context;
	siginfo_t info;
};

static bool is_within(const stack_t *stack, uint64_t pointer)
{
	return pointer - (uint64_t)stack->ss_sp - 1 < stack->ss_size;
}

static bool is_on_alternate_stack(const struct thread *thread, uint64_t pointer)
{
	return !(thread->alternate_stack.ss_flags & AUTODISARM) &&
	       is_within(&thread->alternate_stack, pointer);
}

static long set_alternate_stack(struct thread *thread, stack_t stack)
{
	unsigned mode = stack.ss_flags & ~AUTODISARM;
	if (is_on_alternate_stack(thread, thread->cpu.gpr[RSP]))
		return -EPERM;
	if (mode != 0 && mode != SS_ONSTACK && mode != SS_DISABLE)
		return -EINVAL;
	if (mode == SS_DISABLE)
		stack = (stack_t){ .ss_flags = stack.ss_flags };
	else if (stack.ss_size < SMALLEST_ALTERNATE_STACK)
		return -ENOMEM;
	thread->alternate_stack = stack;
	return 0;
}

long signals_sigaltstack(struct thread *thread, const uint64_t arguments[6])
{
	stack_t old = thread->alternate_stack, stack;
	old.ss_flags &= AUTODISARM;
	if (!old.ss_size)
		old.ss_flags |= SS_DISABLE;
	else if (is_on_alternate_stack(thread, thread->cpu.gpr[RSP]))
		old.ss_flags |= SS_ONSTACK;
	if (arguments[0]) {
		long result = guest_read(&stack, arguments[0], sizeof(stack))
				      ?: set_alternate_stack(thread, stack);
		if (result)
			return result;
	}
	return arguments[1] ? guest_write(arguments[1], &old, sizeof(old)) : 0;
}

static void describe(const struct thread *thread, const struct caught_signal *signal,
		     struct kernel_context *context)
{
	greg_t *registers = context->registers;
	for (unsigned i = 0; i < COUNT_OF(context_register); i++)
		registers[context_register[i]] = (greg_t)thread->cpu.gpr[i];
	bool is_fault = SIGNAL_BIT(signal->info.si_signo) & ENGINE_SIGNALS & ~SIGNAL_BIT(SIGTRAP) &&
			signal->info.si_code > 0;
	registers[REG_RIP] = (greg_t)thread->pc;
	registers[REG_EFL] = (greg_t)thread->cpu.flags | (is_fault ? FLAG_RESUME : 0);
	registers[REG_CSGSFS] = USER_SEGMENTS;
	registers[REG_ERR] = (greg_t)signal->error_code;
	registers[REG_TRAPNO] = (greg_t)signal->trap_number;
	registers[REG_OLDMASK] = (greg_t)thread->mask;
	registers[REG_CR2] = (greg_t)signal->fault_address;
	context->flags = CONTEXT_FLAGS;
	context->stack = thread->alternate_stack;
	context->interrupted_pc = thread->pc;
	context->interrupted_stack = thread->cpu.gpr[RSP];
	context->stack_loaded = thread->stack_loaded;
	context->mask = thread->mask;
}

bool signal_frame_push(struct thread *thread, const struct caught_signal *signal,
		       const struct signal_action *action)
{
	uint64_t *gpr = thread->cpu.gpr, top = gpr[RSP] - RED_ZONE;
	stack_t *alternate = &thread->alternate_stack;
	bool on_alternate = is_on_alternate_stack(thread, gpr[RSP]);
	if (action->flags & SA_ONSTACK && alternate->ss_size &&
	    !is_on_alternate_stack(thread, top)) {
		top = (uint64_t)alternate->ss_sp + alternate->ss_size;
		on_alternate = true;
	}

	uint64_t under_vectors = top - vector_state_size();
	watch_await_pages(under_vectors - sizeof(struct signal_frame) - FRAME_PADDING, top);
	struct signal_frame frame = { .return_address = action->restorer, .info = signal->info };
	// A seccomp filter has met the call in the engine.
	if (frame.info.si_signo == SIGSYS && frame.info.si_code == SIGSYS_FROM_SECCOMP)
		frame.info.si_call_addr = (void *)thread->pc;
	describe(thread, signal, &frame.context);
	frame.context.vector_state = align_down(under_vectors, 64);
	uint64_t address = align_down(frame.context.vector_state - sizeof(frame), 16) - 8;
	if ((on_alternate && !is_within(alternate, address)) ||
	    !vector_state_save(frame.context.vector_state) ||
	    guest_write_locked(address, &frame, sizeof(frame)))
		return false;

	if (alternate->ss_flags & AUTODISARM)
		*alternate = (stack_t){ .ss_flags = SS_DISABLE };
	vector_state_reset();
	gpr[RSP] = address;
	gpr[RDI] = signal->info.si_signo;
	gpr[RSI] = address + offsetof(struct signal_frame, info);
	gpr[RDX] = address + offsetof(struct signal_frame, context);
	gpr[RAX] = 0;
	thread->cpu.flags &= ~FLAG_DIRECTION;
	thread->pc = action->handler;
	thread->stack_loaded = false;
	struct code_address handler = code_address_of(action->handler);
	frames_open_root(thread, scope_for_root(&handler));
	collection_enter_handler(thread);
	return true;
}

bool signal_frame_pop(struct thread *thread)
{
	struct kernel_context context;
	uint64_t address = thread->cpu.gpr[RSP];
	if (guest_read(&context, address, sizeof(context)) ||
	    !vector_state_restore(context.vector_state))
		return false;
	set_alternate_stack(thread, context.stack);
	for (unsigned i = 0; i < COUNT_OF(context_register); i++)
		thread->cpu.gpr[i] = context.registers[context_register[i]];
	thread->cpu.flags = (thread->cpu.flags & ~FLAGS_SETTABLE) |
			    (context.registers[REG_EFL] & FLAGS_SETTABLE);
	thread->mask = context.mask;
	thread->pc = context.registers[REG_RIP];
	thread->stack_loaded = context.stack_loaded;

	bool found = transfer_leave_handler(thread, address - 8);
	uint64_t lowered_by = context.interrupted_stack - thread->cpu.gpr[RSP];
	if (found && thread->pc == context.interrupted_pc && !lowered_by)
		return true;
	// The handler has redirected the thread. Runtimes do that to make it call a function.
	uint64_t return_address = 0;
	guest_read(&return_address, thread->cpu.gpr[RSP], sizeof(return_address));
	if (found && lowered_by && return_address == context.interrupted_pc) {
		transfer_injected_call(thread, return_address, thread->pc);
	} else {
		thread->stack_loaded = !found || lowered_by;
		transfer_jump(thread, context.interrupted_pc, thread->pc);
	}
	return true;
}
