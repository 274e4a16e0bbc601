// What cpuid says under --cpu=host: the processor's own answer, without the instruction sets that
// the decoder does not know. A program that was told of them would get SIGILL.
#pragma once

#include <stdint.h>

// `registers` are eax, ebx, ecx and edx.
static inline void cpuid_hide_undecodable(uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
	// New sets keep coming in these leaves, so the table has what stays.
	static const struct {
		uint32_t leaf, first_subleaf, last_subleaf, kept[4];
	} filters[] = {
		// AVX-VNNI, AVX512-BF16 and the fast string operations.
		{ 7, 1, 1, { 0x1c30, 0, 0, 0 } },
		{ 7, 3, UINT32_MAX, { 0 } },
		// AMX-INT8 and AMX-BF16.
		{ 0x1e, 1, UINT32_MAX, { 0x3, 0, 0, 0 } },
		{ 0x24, 0, UINT32_MAX, { 0 } }, // AVX10.
		{ 0x29, 0, UINT32_MAX, { 0 } }, // APX.
		// All but AMD's AVX512-BMM.
		{ 0x80000021, 0, UINT32_MAX, { ~(1u << 23), ~0u, ~0u, ~0u } },
	};
	for (unsigned i = 0; i < sizeof(filters) / sizeof(*filters); i++)
		if (filters[i].leaf == leaf && subleaf >= filters[i].first_subleaf &&
		    subleaf <= filters[i].last_subleaf)
			for (unsigned j = 0; j < 4; j++)
				registers[j] &= filters[i].kept[j];
}
