// The one processor that --cpu=haswell shows: the Core i7-4910MQ that programs see under Valgrind.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define HASWELL_COMPONENTS 7 // Its XCR0: the x87, SSE and AVX state.
#define HASWELL_HWCAP 0xbfebfbff

// Whether this machine can run every instruction that the program is told of.
bool haswell_is_possible(void);

// `registers` are eax, ebx, ecx and edx.
void haswell_cpuid(uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
