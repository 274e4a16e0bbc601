#include "engine/x86/emulate.h"

#include "engine/cache/cache.h"
#include "engine/cache/code_watch.h"
#include "engine/collection.h"
#include "engine/collector.h"
#include "engine/dispatch.h"
#include "engine/guest_memory.h"
#include "engine/linux/mapping_table.h"
#include "engine/linux/signals.h"
#include "engine/repeatable/fixed_random.h"
#include "engine/repeatable/virtual_clock.h"
#include "engine/stack/transfer.h"
#include "engine/x86/decode.h"
#include "engine/x86/haswell.h"
#include "engine/x86/hidden_code.h"
#include "engine/x86/host.h"
#include "runtime/syscall.h"

#include <sys/mman.h>

// The processor's numbers for its exceptions, and the error code of a refused fetch.
enum {
	DEBUG = 1,
	BREAKPOINT = 3,
	OVERFLOW = 4,
	INVALID_OPCODE = 6,
	PROTECTION = 13,
	PAGE_FAULT = 14
};
enum {
	PAGE_PRESENT = 1,
	USER_FETCH = 0x14
};

#define USER_CODE_SEGMENT 0x33
#define CYCLES_PER_NANOSECOND 3

static void raise_fault(struct thread *thread, int number, int code, uint64_t address,
			unsigned trap, unsigned error_code)
{
	struct caught_signal fault = { .trap_number = trap, .error_code = error_code };
	fault.info.si_signo = number;
	fault.info.si_code = code;
	fault.info.si_addr = (void *)address;
	fault.fault_address = trap == PAGE_FAULT ? address : 0;
	signals_raise_fault(thread, &fault);
}

static void raise_fetch_fault(struct thread *thread, uint64_t address)
{
	const struct mapping *mapping = mapping_at(address);
	const siginfo_t *refusal = &thread->copy_fault.info;
	if ((int64_t)(address << 16) >> 16 != (int64_t)address)
		raise_fault(thread, SIGSEGV, SI_KERNEL, 0, PROTECTION, 0);
	else if (!mapping)
		raise_fault(thread, SIGSEGV, SEGV_MAPERR, address, PAGE_FAULT, USER_FETCH);
	else if (mapping->protection & PROT_EXEC) // A guard page, or past the end of a file.
		raise_fault(thread, refusal->si_signo, refusal->si_code, address, PAGE_FAULT,
			    USER_FETCH);
	else
		raise_fault(thread, SIGSEGV, SEGV_ACCERR, address, PAGE_FAULT,
			    USER_FETCH | (mapping->protection ? PAGE_PRESENT : 0));
}

static void interrupt(const struct emulation *emulation, const uint8_t *bytes, unsigned length)
{
	struct thread *thread = emulation->thread;
	bool numbered = length >= 2 && bytes[length - 2] == 0xcd;
	unsigned vector = bytes[length - 1];
	if (!numbered)
		vector = vector == INT3 ? BREAKPOINT : DEBUG;
	if (numbered && vector != BREAKPOINT && vector != OVERFLOW) {
		raise_fault(thread, SIGSEGV, SI_KERNEL, 0, PROTECTION, vector << 3 | 2);
		return;
	}
	// These are traps: the instruction has run.
	dispatch_complete(emulation);
	if (vector == DEBUG)
		raise_fault(thread, SIGTRAP, TRAP_BRKPT, emulation->next_address, vector, 0);
	else
		raise_fault(thread, vector == BREAKPOINT ? SIGTRAP : SIGSEGV, SI_KERNEL, 0, vector,
			    0);
}

static void return_from_interrupt(const struct emulation *emulation)
{
	struct thread *thread = emulation->thread;
	struct {
		uint64_t rip, cs, flags, rsp, ss;
	} frame;
	if (guest_read(&frame, thread->cpu.gpr[RSP], sizeof(frame))) {
		raise_fault(thread, SIGSEGV, SEGV_MAPERR, thread->cpu.gpr[RSP], PAGE_FAULT, 4);
		return;
	}
	if ((uint16_t)frame.cs != USER_CODE_SEGMENT)
		fail("the program leaves 64-bit mode at 0x%lx, which is not supported",
		     emulation->address);
	dispatch_complete(emulation);
	thread->cpu.flags = (thread->cpu.flags & ~FLAGS_SETTABLE) | (frame.flags & FLAGS_SETTABLE);
	thread->cpu.gpr[RSP] = frame.rsp;
	thread->stack_loaded = true;
	transfer_jump(thread, emulation->address, frame.rip);
}

static void read_random(struct cpu *cpu, const struct instruction *instruction)
{
	uint64_t value = 0, *result = &cpu->gpr[instruction->base];
	if (session->settings.repeatable)
		value = fixed_random_next();
	else
		SYSCALL(getrandom, &value, sizeof(value));
	if (instruction->result_size == 2)
		*result = (*result & ~0xfffful) | (uint16_t)value;
	else
		*result = instruction->result_size == 4 ? (uint32_t)value : value;
	cpu->flags = (cpu->flags & ~FLAGS_ARITHMETIC) | FLAG_CARRY;
}

static void set_edx_eax(struct cpu *cpu, uint64_t value)
{
	cpu->gpr[RAX] = (uint32_t)value;
	cpu->gpr[RDX] = value >> 32;
}

static void answer_inquiry(const struct emulation *emulation, const struct instruction *instruction)
{
	struct thread *thread = emulation->thread;
	struct cpu *cpu = &thread->cpu;
	if ((instruction->kind == INSTRUCTION_XGETBV && (uint32_t)cpu->gpr[RCX]) ||
	    (instruction->kind == INSTRUCTION_CPUID && thread->cpuid_faults)) {
		raise_fault(thread, SIGSEGV, SI_KERNEL, 0, PROTECTION, 0);
		return;
	}
	dispatch_complete(emulation);
	if (instruction->kind == INSTRUCTION_CPUID)
		host_cpuid(cpu);
	else if (instruction->kind == INSTRUCTION_XGETBV)
		set_edx_eax(cpu, HASWELL_COMPONENTS);
	else if (instruction->kind == INSTRUCTION_READ_RANDOM)
		read_random(cpu, instruction);
	else
		set_edx_eax(cpu, virtual_clock_read(thread) * CYCLES_PER_NANOSECOND);
	if (instruction->kind == INSTRUCTION_RDTSCP)
		cpu->gpr[RCX] = 0;
}

static void refuse_unknown(const struct emulation *emulation, const uint8_t *bytes)
{
	static bool warned;
	if (!warned)
		collector_warn(
			"the bytes %lx %lx %lx %lx at 0x%lx are no instruction that everycall "
			"knows; raising SIGILL",
			(long)bytes[0], (long)bytes[1], (long)bytes[2], (long)bytes[3],
			emulation->address);
	warned = true;
	raise_fault(emulation->thread, SIGILL, ILL_ILLOPN, emulation->address, INVALID_OPCODE, 0);
}

void emulate_instruction(struct thread *thread, uint32_t exit)
{
	static struct code_window window;
	uint64_t address = cache_address_of(exits[exit].fragment, exits[exit].position);
	watch_read_code(address, &window);
	const struct instruction instruction = *decode(window.bytes, window.size);
	struct emulation emulation = { thread, address, address + instruction.length };

	if (!window.size || instruction.kind == INSTRUCTION_TRUNCATED) {
		// If the page comes, the thread just tries again.
		uint64_t missing = address + window.size;
		if (!window.awaits_page || !watch_await_pages(missing, missing + 1))
			raise_fetch_fault(thread, missing);
	} else if (exits[exit].kind == EXIT_FETCH_FAULT ||
		   translations[exits[exit].fragment].dead) {
		cache_kill(exits[exit].fragment); // There is code here now, or other code.
	} else if (window.bytes[0] == INT3 && hidden_code_find_probe(address)) {
		cache_invalidate(address, address + 1);
	} else if (instruction.kind == INSTRUCTION_INTERRUPT) {
		interrupt(&emulation, window.bytes, instruction.length);
	} else if (instruction.kind == INSTRUCTION_CLIENT_REQUEST) {
		dispatch_complete(&emulation);
		collection_client_request(thread);
	} else if (instruction.kind == INSTRUCTION_IRET) {
		return_from_interrupt(&emulation);
	} else if (instruction.kind >= INSTRUCTION_CPUID &&
		   instruction.kind <= INSTRUCTION_RDTSCP) {
		answer_inquiry(&emulation, &instruction);
	} else if (instruction.kind == INSTRUCTION_XBEGIN) {
		// A transaction may always abort, and a counter's update inside one would be
		// undone.
		dispatch_complete(&emulation);
		thread->cpu.gpr[RAX] = 0;
		thread->pc += decode_trailing_number(window.bytes, &instruction,
						     instruction.immediate_size);
	} else if (instruction.kind == INSTRUCTION_INVALID) {
		refuse_unknown(&emulation, window.bytes);
	} else {
		fail("the instruction at 0x%lx is not supported: it is a far transfer, loads gs, "
		     "or uses gs in a string or gather operation",
		     address);
	}
}
