#include "engine/x86/host.h"

#include "engine/x86/trampolines.h"
#include "runtime/syscall.h"

#include <asm/hwcap2.h>
#include <asm/prctl.h>
#include <cpuid.h>
#include <time.h>

#define COMPONENTS_AVX 0x06
#define COMPONENTS_AVX512 0xe0

static bool has_fsgsbase, has_bmi2;
static uint64_t engine_fs;

uint64_t host_get_fs(void)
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

bool host_start(uint64_t hwcap2)
{
	unsigned eax, ebx, ecx, edx;
	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE) || (host_vector_components() & COMPONENTS_AVX) != COMPONENTS_AVX)
		return false;
	host_has_avx512 = (host_vector_components() & COMPONENTS_AVX512) == COMPONENTS_AVX512;
	has_bmi2 = __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & bit_BMI2;
	has_fsgsbase = hwcap2 & HWCAP2_FSGSBASE;
	engine_fs = host_get_fs();
	return true;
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

void host_set_gs(const void *base)
{
	SYSCALL(arch_prctl, ARCH_SET_GS, base);
}

void host_enter_library(struct library_call *call)
{
	__asm__ volatile("fxsave64 %0" : "=m"(call->sse_state) : : "memory");
	call->program_fs = host_get_fs();
	set_fs(engine_fs);
}

void host_leave_library(const struct library_call *call)
{
	set_fs(call->program_fs);
	__asm__ volatile("fxrstor64 %0" : : "m"(call->sse_state) : "memory");
}

void host_release_fs(void)
{
	set_fs(0);
}
