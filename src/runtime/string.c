// The few C library functions that the compiler and Zydis call.
//
// The library's own versions use vector registers, which hold the program's state.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

// Below this size a plain loop is quicker than starting a string instruction.
#define SHORT_SIZE 64

typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));

void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
	char *out = to;
	const char *in = from;
	if (size > SHORT_SIZE) {
		__asm__ volatile("rep movsb" : "+D"(out), "+S"(in), "+c"(size) : : "memory");
		return to;
	}
	for (; size >= 8; size -= 8, in += 8, out += 8)
		*(unaligned_word *)out = *(const unaligned_word *)in;
	while (size--)
		*out++ = *in++;
	return to;
}

// Clang assigns large structures with this.
void *memmove(void *to, const void *from, size_t size)
{
	char *out = to;
	const char *in = from;
	bool goes_upwards = (uintptr_t)out - (uintptr_t)in >= size;
	for (size_t done = 0; done < size; done++) {
		size_t i = goes_upwards ? done : size - 1 - done;
		out[i] = in[i];
	}
	return to;
}

void *memset(void *to, int value, size_t size)
{
	char *out = to;
	if (size > SHORT_SIZE) {
		__asm__ volatile("rep stosb" : "+D"(out), "+c"(size) : "a"(value) : "memory");
		return to;
	}
	for (; size >= 8; size -= 8, out += 8)
		*(unaligned_word *)out = (unsigned char)value * 0x0101010101010101ul;
	while (size--)
		*out++ = (char)value;
	return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
	const unsigned char *a = left, *b = right;
	for (size_t i = 0; i < size; i++)
		if (a[i] != b[i])
			return a[i] - b[i];
	return 0;
}

size_t strlen(const char *text)
{
	size_t length = 0;
	while (text[length])
		length++;
	return length;
}

int strcmp(const char *left, const char *right)
{
	while (*left && *left == *right)
		left++, right++;
	return (unsigned char)*left - (unsigned char)*right;
}
