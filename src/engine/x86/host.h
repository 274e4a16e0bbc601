// What the processor offers, and how to call an ordinary library while the program's state is live.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Returns false if the processor lacks AVX, which translated code needs.
bool host_start(uint64_t hwcap2);

uint64_t host_vector_components(void); // XCR0.
bool host_has_bmi2(void);
uint64_t host_get_fs(void);
int64_t host_time(int clock); // In nanoseconds.
void host_set_gs(const void *base);

// A library reads its stack canary through fs and uses the SSE registers. Both are the program's.
struct library_call {
	_Alignas(16) uint8_t sse_state[512];
	uint64_t program_fs;
};
void host_enter_library(struct library_call *call);
void host_leave_library(const struct library_call *call);

// Hands fs to the program, as zero.
void host_release_fs(void);
