// What the processor offers, and how to call an ordinary library while the program's state is live.
#pragma once

#include "channel/slot.h"
#include "engine/x86/cpu.h"

#include "engine/guest_memory.h"

#include <elf.h>
#include <linux/audit.h>
#include <stdbool.h>

#define HOST_PLATFORM "x86_64"
#define HOST_AUDIT_ARCHITECTURE AUDIT_ARCH_X86_64

// Fails if the processor lacks something that the run needs. See HOST_LACKS_VARIABLE.
void host_start(uint64_t hwcap2, const char *lacking);

uint64_t host_vector_components(void); // XCR0.
bool host_has_bmi2(void);
uint64_t host_shown_capabilities(const Elf64_auxv_t *entry); // For AT_HWCAP and AT_HWCAP2.
int64_t host_time(int clock);				     // In nanoseconds.

void host_cpuid(struct cpu *cpu); // As the program is shown it.

// As guest_read(), but the protection keys do not apply, since they do not stop code from running.
long host_read_code(void *to, uint64_t from, size_t size);
void host_reset_protection_keys(
	void); // To the rights that the kernel gives a program and a handler.

// The calling thread's slot, which translated code finds through gs.
void host_set_slot(const struct slot *slot);

static inline uint64_t host_slot_word(uint64_t offset)
{
	uint64_t word;
	__asm__ volatile("mov %%gs:(%1), %0" : "=r"(word) : "r"(offset));
	return word;
}

// Those of the program's registers that live in the slot while it is in the engine.
void host_copy_registers(struct slot *to, const struct slot *from);
void host_note_thread_pointer(struct slot *slot); // The kernel may have changed it.

// A library reads its stack canary through fs and uses the SSE registers. Both are the program's.
struct library_call {
	_Alignas(16) uint8_t sse_state[512];
	uint64_t program_fs;
};
void host_enter_library(struct library_call *call);
void host_leave_library(const struct library_call *call);

uint64_t host_library_thread_pointer(void); // Of the C library that Zydis uses.

// Hands fs to the program, as zero.
void host_release_thread_pointer(void);
