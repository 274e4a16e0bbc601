// Runs, strides and scattered accesses, with no C library and with its own stack, so that every
// address is the same under any tool.
#include <stdint.h>

#define SIZE (1 << 18)
#define AT(type, offset) (*(volatile type *)(data + (offset)))

static _Alignas(4096) char data[SIZE + 64];
_Alignas(4096) char stack[4096];
static volatile uint64_t sink = 1; // Valgrind reads no symbols of a file without initialized data.

static void read_up(void)
{
	for (int i = 0; i < SIZE; i += 16)
		sink = AT(uint32_t, i);
}

static void write_down(void)
{
	for (int i = SIZE; i > 0; i -= 64)
		AT(uint8_t, i - 1) = 1;
}

static void modify_with_stride(void)
{
	for (int i = 0; i < SIZE; i += 192)
		AT(uint16_t, i)++;
}

static void straddle(void)
{
	for (int i = 60; i < SIZE; i += 128)
		AT(uint64_t, i) = AT(uint64_t, SIZE - i + 58);
}

static void scatter(void)
{
	uint32_t state = 1;
	for (int i = 0; i < 20000; i++) {
		state = state * 1664525 + 1013904223;
		if (state >> 30)
			sink = AT(uint64_t, (state >> 8) % (SIZE / 4));
		else
			AT(uint32_t, (state >> 8) % SIZE) = state;
	}
}

static void add_atomically(void)
{
	for (int i = 0; i < SIZE; i += 256)
		__atomic_fetch_add((uint32_t *)(data + i), 1, __ATOMIC_RELAXED);
}

void run(void)
{
	for (int round = 0; round < 2; round++) {
		read_up();
		write_down();
		modify_with_stride();
		straddle();
		scatter();
		add_atomically();
	}
}

__asm__(".globl _start; .type _start, @function; _start: lea stack+4096(%rip), %rsp; call run\n"
	"mov $231, %eax; xor %edi, %edi; syscall; .size _start, .-_start");
