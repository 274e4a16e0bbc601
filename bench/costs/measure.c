// Measures, in hundredths of a cycle, what LLVM's scheduling models leave out. Needs AVX2.
#include <stdio.h>
#include <x86intrin.h>

#define COPIES 64
#define TEXT(number) #number
#define REPEATED(count, code) ".rept " TEXT(count) "\n" code "\n.endr"

static _Alignas(4096) char source[1 << 17], target[1 << 17];
static double ticks_per_cycle = 1;

// The best of many short runs, in which rbx and r9 point at memory and r8 is `count`.
#define CYCLES(code, count)                                                                     \
	({                                                                                      \
		unsigned long best = -1;                                                        \
		for (int run = 0; run < 500; run++) {                                           \
			unsigned long start = __rdtsc();                                        \
			for (int round = 0; round < 8; round++)                                 \
				__asm__ volatile(                                               \
					"mov %0, %%rbx; mov %1, %%r9; mov %2, %%r8; vpxor "     \
					"%%xmm1, %%xmm1, %%xmm1\n" REPEATED(COPIES, code)       \
					:                                                       \
					: "r"(source), "r"(target + 2048), "r"((long)(count))   \
					: "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", \
					  "r11", "xmm0", "xmm1", "xmm2", "memory");             \
			_mm_lfence();                                                           \
			unsigned long ticks = __rdtsc() - start;                                \
			best = ticks < best ? ticks : best;                                     \
		}                                                                               \
		best / ticks_per_cycle / COPIES / 8;                                            \
	})

#define SHOW(name, code) printf("%-16s%8.0f\n", name, 100 * CYCLES(code, 0))
#define STRING(code) "mov %%rbx, %%rsi; mov %%r9, %%rdi; mov %%r8, %%rcx; " code
#define SHOW_ITERATION(code)                                           \
	printf("%-16s%8.0f to start, %.0f for each iteration\n", code, \
	       100 * CYCLES(STRING(code), 0),                          \
	       100 * (CYCLES(STRING(code), 72) - CYCLES(STRING(code), 8)) / 64)

int main(void)
{
	// A multiplication takes three cycles on every current processor.
	ticks_per_cycle = CYCLES(REPEATED(8, "imul %%rax, %%rax"), 0) / 8 / 3;
	SHOW("lock add", "lock add %%rax, (%%rbx)");
	SHOW("lock xadd", "lock xadd %%rax, (%%rbx)");
	SHOW("lock cmpxchg", "lock cmpxchg %%rcx, (%%rbx)");
	SHOW("lock cmpxchg16b", "lock cmpxchg16b (%%r9)");
	SHOW("xchg", "xchg %%rax, (%%rbx)");
	SHOW("mfence", "mfence");
	SHOW("pause", "pause");
	SHOW("rdtsc", "rdtsc");
	SHOW("rdtscp", "rdtscp");
	SHOW("syscall", "mov $-1, %%eax; syscall");
	SHOW("gather of 8", "vpcmpeqd %%ymm2, %%ymm2, %%ymm2; vpxor %%xmm0, %%xmm0, %%xmm0; "
			    "vpgatherdd %%ymm2, (%%rbx,%%ymm1), %%ymm0");
	SHOW("movs", STRING("movsb"));
	SHOW("stos", STRING("stosb"));
	__builtin_memset(source, 0, sizeof(source));
	__builtin_memset(target, 0, sizeof(target));
	SHOW_ITERATION("repe cmpsb");
	SHOW_ITERATION("xor %%eax, %%eax; repe scasb");
	SHOW_ITERATION("rep lodsb");
	for (long bytes = 0; bytes <= 65536; bytes = bytes ? 4 * bytes : 4)
		printf("%6ld bytes: rep movs %8.0f, rep stos %8.0f\n", bytes,
		       100 * CYCLES(STRING("rep movsb"), bytes),
		       100 * CYCLES(STRING("rep stosb"), bytes));
}
