#include "engine/x86/host.h"

#include "engine/collector.h"
#include "engine/x86/haswell.h"
#include "engine/x86/shown_features.h"
#include "engine/x86/trampolines.h"
#include "runtime/syscall.h"
#include "runtime/text.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <string.h>
#include <time.h>

#define COMPONENTS_AVX 0x06
#define COMPONENTS_AVX512 0xe0

static bool has_fsgsbase, has_bmi2, has_protection_keys;
static uint32_t first_key_rights;
static uint64_t engine_fs;

static uint64_t get_fs(void)
{
	uint64_t base = 0;
	if (has_fsgsbase)
		__asm__ volatile("rdfsbase %0" : "=r"(base));
	else
		SYSCALL(arch_prctl, ARCH_GET_FS, &base);
	return base;
}

static void set_fs(uint64_t base)
{
	if (has_fsgsbase)
		__asm__ volatile("wrfsbase %0" : : "r"(base) : "memory");
	else
		SYSCALL(arch_prctl, ARCH_SET_FS, base);
}

uint64_t host_vector_components(void)
{
	uint32_t low, high;
	__asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
	return (uint64_t)high << 32 | low;
}

static uint32_t read_key_rights(void)
{
	uint32_t rights;
	__asm__ volatile("rdpkru" : "=a"(rights) : "c"(0) : "rdx");
	return rights;
}

static void write_key_rights(uint32_t rights)
{
	__asm__ volatile("wrpkru" : : "a"(rights), "c"(0), "d"(0) : "memory");
}

void host_reset_protection_keys(void)
{
	if (has_protection_keys)
		write_key_rights(first_key_rights);
}

long host_read_code(void *to, uint64_t from, size_t size)
{
	long result = trampoline_copy(to, (const void *)from, size);
	if (!result || !has_protection_keys)
		return result;
	uint32_t rights = read_key_rights();
	write_key_rights(0);
	result = trampoline_copy(to, (const void *)from, size);
	write_key_rights(rights);
	return result;
}

void host_cpuid(struct cpu *cpu)
{
	uint32_t leaf = cpu->gpr[RAX], subleaf = cpu->gpr[RCX], registers[4];
	if (session->settings.shows_haswell) {
		haswell_cpuid(leaf, subleaf, registers);
	} else {
		__cpuid_count(leaf, subleaf, registers[0], registers[1], registers[2],
			      registers[3]);
		cpuid_hide_undecodable(leaf, subleaf, registers);
	}
	cpu->gpr[RAX] = registers[0];
	cpu->gpr[RBX] = registers[1];
	cpu->gpr[RCX] = registers[2];
	cpu->gpr[RDX] = registers[3];
}

void host_start(uint64_t hwcap2, const char *lacking)
{
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE) || (host_vector_components() & COMPONENTS_AVX) != COMPONENTS_AVX)
		fail("this processor lacks AVX, which the translator needs");
	if (session->settings.shows_haswell && !haswell_is_possible())
		fail("this processor lacks instructions that a Haswell has; use --cpu=host, "
		     "without --repeatable");
	host_has_avx512 = (host_vector_components() & COMPONENTS_AVX512) == COMPONENTS_AVX512;
	if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
		ebx = ecx = 0;
	has_bmi2 = ebx & bit_BMI2 && !text_find(lacking, "bmi2");
	has_protection_keys = ecx & bit_OSPKE;
	first_key_rights = has_protection_keys ? read_key_rights() : 0;
	has_fsgsbase = hwcap2 & HWCAP2_FSGSBASE && !text_find(lacking, "fsgsbase");
	engine_fs = get_fs();
}

uint64_t host_shown_capabilities(const Elf64_auxv_t *entry)
{
	if (session->settings.shows_haswell)
		return entry->a_type == AT_HWCAP ? HASWELL_HWCAP : 0;
	if (entry->a_type == AT_HWCAP2 && !has_fsgsbase)
		return entry->a_un.a_val & ~HWCAP2_FSGSBASE;
	return entry->a_un.a_val;
}

bool host_has_bmi2(void)
{
	return has_bmi2;
}

int64_t host_time(int clock)
{
	struct timespec now = { 0 };
	SYSCALL(clock_gettime, clock, &now);
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

void host_set_slot(const struct slot *slot)
{
	SYSCALL(arch_prctl, ARCH_SET_GS, slot);
}

void host_copy_registers(struct slot *to, const struct slot *from)
{
	memcpy(to->borrowed, from->borrowed, sizeof(to->borrowed));
	to->guest_gs = from->guest_gs;
	to->guest_fs = from->guest_fs;
}

void host_note_thread_pointer(struct slot *slot)
{
	slot->guest_fs = get_fs();
}

uint64_t host_library_thread_pointer(void)
{
	return engine_fs;
}

void host_enter_library(struct library_call *call)
{
	__asm__ volatile("fxsave64 %0" : "=m"(call->sse_state) : : "memory");
	call->program_fs = get_fs();
	set_fs(engine_fs);
}

void host_leave_library(const struct library_call *call)
{
	set_fs(call->program_fs);
	__asm__ volatile("fxrstor64 %0" : : "m"(call->sse_state) : "memory");
}

void host_release_thread_pointer(void)
{
	set_fs(0);
}
