#include "engine/x86/haswell.h"

#include "runtime/memory.h"

#include <cpuid.h>
#include <string.h>

#define STATE_LEAF 0xd
#define FIRST_EXTENDED_LEAF 0x80000000
#define FIRST_BRAND_LEAF 0x80000002
#define LAST_EXTENDED_LEAF 0x80000008
#define ANY UINT32_MAX

// eax, ebx, ecx and edx. What is not listed is zero.
static const struct answer {
	uint32_t leaf, subleaf, registers[4];
} answers[] = {
	{ 0, ANY, { STATE_LEAF, signature_INTEL_ebx, signature_INTEL_ecx, signature_INTEL_edx } },
	{ 1, ANY, { 0x000306c3, 0x02100800, 0x7ffafbff, HASWELL_HWCAP } }, // Model and features.
	{ 2, ANY, { 0x76036301, 0x00f0b6ff, 0, 0x00c10000 } },		   // TLBs.
	{ 4, 0, { 0x1c004121, 0x01c0003f, 63, 0 } },			   // 32 KiB for data.
	{ 4, 1, { 0x1c004122, 0x01c0003f, 63, 0 } },			   // 32 KiB for code.
	{ 4, 2, { 0x1c004143, 0x01c0003f, 511, 0 } },			   // 256 KiB.
	{ 4, 3, { 0x1c03c163, 0x03c0003f, 8191, 6 } },			   // 8 MiB.
	{ 5, ANY, { 64, 64, 3, 0x00042120 } },				   // monitor.
	{ 6, ANY, { 0x77, 2, 9, 0 } },					   // Power.
	{ 7, 0, { 0, 0x000427aa, 0, 0 } },				   // AVX2, BMI and ERMS.
	{ 0xa, ANY, { 0x07300803, 0, 0, 0x603 } },			   // Counters.
	{ 0xb, 0, { 1, 2, 0x100, 2 } },					   // Threads.
	{ 0xb, 1, { 4, 8, 0x201, 2 } },					   // Cores.
	{ STATE_LEAF, 0, { HASWELL_COMPONENTS, 832, 832, 0 } },
	{ STATE_LEAF, 2, { 256, 576, 0, 0 } },
	{ FIRST_EXTENDED_LEAF, ANY, { LAST_EXTENDED_LEAF } },
	{ 0x80000001, ANY, { 0, 0, 0x21, 0x2c100800 } }, // lzcnt and rdtscp.
	{ 0x80000006, ANY, { 0, 0, 0x01006040, 0 } },	 // The second cache again.
	{ 0x80000007, ANY, { 0, 0, 0, 0x100 } },	 // A steady time stamp counter.
	{ LAST_EXTENDED_LEAF, ANY, { 0x3027 } },	 // Address widths.
};

static const char brand[3][16] = { "Intel(R) Core(TM", ") i7-4910MQ CPU ", "@ 2.90GHz" };

static bool host_has(unsigned leaf, unsigned in_ebx, unsigned in_ecx)
{
	unsigned eax, ebx, ecx, edx;
	return __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx) && (ebx & in_ebx) == in_ebx &&
	       (ecx & in_ecx) == in_ecx;
}

bool haswell_is_possible(void)
{
	return host_has(1, 0, bit_FMA | bit_MOVBE | bit_F16C | bit_AES | bit_PCLMUL) &&
	       host_has(7, bit_AVX2 | bit_BMI | bit_BMI2, 0) && host_has(0x80000001, 0, bit_LZCNT);
}

void haswell_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	size_t size = 4 * sizeof(*registers);
	memset(registers, 0, size);
	// Intel's processors answer an unknown leaf with their last basic one.
	if (leaf > LAST_EXTENDED_LEAF || (leaf > STATE_LEAF && leaf < FIRST_EXTENDED_LEAF))
		leaf = STATE_LEAF;
	for (const struct answer *answer = answers; answer < answers + COUNT_OF(answers); answer++)
		if (answer->leaf == leaf && (answer->subleaf == ANY || answer->subleaf == subleaf))
			memcpy(registers, answer->registers, size);
	if (leaf - FIRST_BRAND_LEAF < COUNT_OF(brand))
		memcpy(registers, brand[leaf - FIRST_BRAND_LEAF], size);
}
