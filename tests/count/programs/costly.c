// Functions whose time on the machine of --cycles follows from arithmetic.
#include <stdint.h>

#define KEEP __attribute__((noipa))
#define ROUNDS 10000
#define LOOP(body)                                                       \
	__asm__ volatile("mov %0, %%ecx; 1: " body "; dec %%ecx; jnz 1b" \
			 :                                               \
			 : "i"(ROUNDS)                                   \
			 : "rax", "rcx", "rdx", "xmm0", "xmm1", "xmm2")

enum {
	LINES = 1 << 19,
	MISSES = 50000
};

static struct line {
	_Alignas(64) uint32_t next;
} lines[LINES];
static char page[16384];
static volatile uint32_t sink;

KEEP void independent(void)
{
	LOOP(".rept 10; imul $3, %%rdx, %%rax; .endr");
}
KEEP void dependent(void)
{
	LOOP(".rept 10; imul $3, %%rax, %%rax; .endr");
}
KEEP void side_by_side(void)
{
	LOOP(".rept 8; pmuldq %%xmm0, %%xmm1; movaps %%xmm2, %%xmm1; mov %%edx, %%eax; .endr");
}

KEEP void fill(void)
{
	for (int i = 0; i < 100; i++) {
		void *to = page;
		long size = sizeof(page);
		__asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
	}
}

static uint32_t after(uint32_t line)
{
	return (line * 1664525 + 1013904223) % LINES;
}

KEEP void stream(void)
{
	for (uint32_t i = 0; i < LINES; i++)
		lines[i].next = after(i);
}

KEEP void chase(void)
{
	uint32_t at = 0;
	for (int i = 0; i < MISSES; i++)
		at = lines[at].next;
	sink = at;
}

// It goes on where the chase has ended, but works out each address itself.
KEEP void gather(void)
{
	uint32_t at = sink;
	for (int i = 0; i < MISSES; i++, at = after(at))
		sink = lines[at].next;
}

static inline __attribute__((always_inline)) void branch_on(uint64_t bits, int is_random)
{
	for (int i = 0; i < ROUNDS; i++) {
		bits = is_random ? bits * 6364136223846793005 + 1 : bits << 1 | bits >> 63;
		if (bits >> 63)
			sink = 1;
	}
}

KEEP void periodic(uint64_t bits)
{
	branch_on(bits, 0);
}
KEEP void random_branch(uint64_t bits)
{
	branch_on(bits, 1);
}

KEEP static void first(void)
{
}
KEEP static void second(void)
{
}
KEEP static void third(void)
{
}
KEEP void call_in_turn(void)
{
	static void (*volatile const targets[])(void) = { first, second, first, third };
	for (int i = 0; i < ROUNDS; i++)
		targets[i % 4]();
}

int main(void)
{
	independent();
	dependent();
	side_by_side();
	fill();
	stream();
	chase();
	gather();
	periodic(0x1313131313131313);
	random_branch(1);
	call_in_turn();
}
