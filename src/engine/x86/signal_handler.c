// The only handler that the kernel knows. It takes no lock, and runs with every signal blocked.
//
// A fault is mapped back to its instruction through the table of positions. Any other signal waits
// for the next position at which the program's state is whole: the handler sets the trap flag, and
// is called again after each of the few instructions up to there. Translated code never polls.
#include "engine/linux/signals.h"

#include "engine/cache/cache.h"
#include "engine/collector.h"
#include "engine/layout.h"
#include "engine/stack/frames.h"
#include "engine/x86/reserved.h"
#include "engine/x86/signal_frame.h"
#include "engine/x86/trampolines.h"
#include "runtime/syscall.h"

#include <string.h>
#include <ucontext.h>

#define PAGE_FAULT_WRITE 2

const uint8_t context_register[16] = {
	REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
	REG_R8,	 REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
};

void signals_kick(const struct thread *thread)
{
	siginfo_t info = { .si_signo = KICK_SIGNAL, .si_code = SI_QUEUE };
	info.si_value.sival_ptr = (void *)KICK_VALUE;
	SYSCALL(rt_tgsigqueueinfo, thread->pid, thread->tid, KICK_SIGNAL, &info);
}

static bool is_kick(const siginfo_t *info)
{
	return info->si_signo == KICK_SIGNAL &&
	       (info->si_code == SI_QUEUE || info->si_code == SI_TIMER) &&
	       info->si_value.sival_ptr == (void *)KICK_VALUE;
}

void signals_keep(struct thread *thread, const struct caught_signal *signal)
{
	uint32_t count = thread->caught_count;
	// Ordinary signals merge while they are pending.
	for (uint32_t i = 0; i < count; i++)
		if (thread->caught[i].info.si_signo == signal->info.si_signo &&
		    SIGNAL_BIT(signal->info.si_signo) & ENGINE_SIGNALS)
			return;
	if (count < MOST_CAUGHT) {
		thread->caught[count] = *signal;
		thread->caught_count = count + 1;
	}
}

bool signal_is_refused_write(const struct caught_signal *fault)
{
	return fault->info.si_signo == SIGSEGV && fault->info.si_code == SEGV_ACCERR &&
	       fault->error_code & PAGE_FAULT_WRITE;
}

static bool within(uint64_t pc, const void *start, const void *end)
{
	return pc >= (uint64_t)start && pc < (uint64_t)end;
}

static bool is_translated(uint64_t pc)
{
	return within(pc, (void *)CACHE_STUBS, (void *)CACHE_END) ||
	       within(pc, trampoline_translated_start, trampoline_translated_end);
}

static void set_stepping(struct thread *thread, greg_t *registers, bool on)
{
	if (on)
		registers[REG_EFL] |= FLAG_TRAP;
	else if (thread->stepping)
		registers[REG_EFL] &= ~FLAG_TRAP;
	thread->stepping = on;
}

static bool is_at_string_instruction(uint64_t pc, uint32_t fragment,
				     const struct position *position)
{
	return position->flags & POSITION_REPEATS && pc == (uint64_t)translations[fragment].code +
								     position->host_offset +
								     position->detail;
}

static void enter_engine(struct thread *thread, greg_t *registers, uint32_t fragment,
			 uint32_t index, bool has_faulted)
{
	const struct position *position = cache_position(fragment, index);
	reserved_repair(thread->slot, position, has_faulted, registers);
	thread->repeat_interrupted =
		is_at_string_instruction(registers[REG_RIP], fragment, position);
	thread->slot->fragment = fragment;
	thread->slot->position = index;
	thread->slot->exit = EXIT_SIGNAL;
	const char *entry = position->flags & POSITION_TOTAL_PARKED ? trampoline_enter_total_parked
								    : trampoline_enter;
	registers[REG_RIP] = (greg_t)entry;
	set_stepping(thread, registers, false);
}

// Gets the thread to the engine soon, from wherever it was interrupted.
static void steer_to_engine(struct thread *thread, greg_t *registers)
{
	uint64_t pc = registers[REG_RIP];
	uint32_t fragment, index;
	if (within(pc, trampoline_leave_start, trampoline_leave_end)) {
		registers[REG_RIP] = (greg_t)trampoline_recheck;
	} else if (within(pc, trampoline_syscall_start, trampoline_syscall_end) ||
		   within(pc, trampoline_int80_start, trampoline_int80_end)) {
		registers[REG_RIP] = (greg_t)trampoline_syscall_restart;
	} else if (is_translated(pc) && cache_position_of(pc, &fragment, &index)) {
		const struct position *position = cache_position(fragment, index);
		bool at_start = pc == (uint64_t)translations[fragment].code + position->host_offset;
		if ((at_start && !(position->flags & POSITION_FLAGS_DEAD)) ||
		    is_at_string_instruction(pc, fragment, position)) {
			enter_engine(thread, registers, fragment, index, false);
			return;
		}
	}
	set_stepping(thread, registers, is_translated(registers[REG_RIP]));
}

static struct caught_signal record_of(const siginfo_t *info, const greg_t *registers)
{
	return (struct caught_signal){ *info, registers[REG_TRAPNO], registers[REG_ERR],
				       registers[REG_CR2] };
}

static void take_fault(struct thread *thread, const siginfo_t *info, greg_t *registers)
{
	uint64_t pc = registers[REG_RIP];
	uint32_t fragment, index;
	if (within(pc, trampoline_fallible_start, trampoline_fallible_end)) {
		thread->copy_fault = record_of(info, registers);
		registers[REG_RIP] = (greg_t)trampoline_failed;
		return;
	}
	if (pc == (uint64_t)trampoline_step_again) {
		registers[REG_RIP] += STEP_AGAIN_SIZE;
		steer_to_engine(thread, registers);
		return;
	}
	if (info->si_signo == SIGSEGV && frames_pass_guard(thread, (uint64_t)info->si_addr)) {
		steer_to_engine(thread, registers);
		return;
	}
	if (info->si_signo == SIGTRAP)
		fail("the program single-steps itself, which is not supported");
	if (!within(pc, (void *)CACHE_CODE, (void *)CACHE_END) ||
	    !cache_position_of(pc, &fragment, &index))
		fail("internal error: signal %d at 0x%lx (trampoline_enter%ld), address 0x%lx",
		     info->si_signo, pc, (long)(pc - (uint64_t)trampoline_enter),
		     (uint64_t)info->si_addr);

	const struct position *position = cache_position(fragment, index);
	thread->fault = record_of(info, registers);
	if (info->si_signo == SIGILL || info->si_signo == SIGFPE)
		thread->fault.info.si_addr = (void *)cache_address_of(fragment, index);
	for (unsigned cell = 0; cell < 2 && !(position->flags & POSITION_REPEATS); cell++) {
		unsigned spilled = position->detail >> 4 * cell & 15;
		if (spilled)
			registers[context_register[spilled - 1]] =
				(greg_t)thread->slot->spill[cell];
	}
	thread->slot->attention |= ATTENTION_SIGNAL;
	enter_engine(thread, registers, fragment, index, true);
	if (position->flags & POSITION_GATHERS)
		registers[REG_RIP] = (greg_t)trampoline_enter_after_gather;
}

void signal_handler(int number, siginfo_t *info, void *context)
{
	struct thread *thread = thread_current();
	ucontext_t *interrupted = context;
	greg_t *registers = interrupted->uc_mcontext.gregs;
	bool is_fault = SIGNAL_BIT(number) & ENGINE_SIGNALS && info->si_code > 0 &&
			!(number == SIGTRAP && info->si_code != TRAP_TRACE) &&
			!(number == SIGBUS && info->si_code == BUS_MCEERR_AO);

	// The trap comes after the instruction, which may have been the last of translated code.
	if (is_fault && !(number == SIGTRAP && thread->stepping)) {
		take_fault(thread, info, registers);
		return;
	}
	if (is_kick(info)) {
		thread->slot->attention |=
			session->control > CONTROL_TAKEN ? ATTENTION_COLLECTION : ATTENTION_STOP;
	} else if (!is_fault) {
		struct caught_signal signal = record_of(info, registers);
		signals_keep(thread, &signal);
		thread->slot->attention |= ATTENTION_SIGNAL;
		// Others wait in the kernel, in their order, until this one has been delivered.
		interrupted->uc_sigmask.__val[0] = ~ENGINE_SIGNALS;
	}
	steer_to_engine(thread, registers);
}
