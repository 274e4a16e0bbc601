// Functions whose instructions have known costs. The argument is how many bytes to copy.
#include "case.h"

#include <sys/mman.h>

#define THOUSAND(name, setup, code)                                                          \
	void name(void);                                                                     \
	__asm__(".text; .type " #name ", @function; " #name ": " setup "; .rept 1000; " code \
		"; .endr; ret; .size " #name ", .-" #name)

THOUSAND(adds, "", "add %rdx, %rax");
THOUSAND(loads, "", "mov (%rsp), %rax");
THOUSAND(divides, "mov $7, %ecx; xor %edx, %edx", "div %rcx");
THOUSAND(locks, "", "lock add %rax, -8(%rsp)");

void copy(char *to, const char *from, long unused, long count);
__asm__(".type copy, @function; copy: rep movsb; ret; .size copy, .-copy");

static _Alignas(4096) char source[1 << 16], target[1 << 16];

KEEP void all(long bytes)
{
	adds();
	loads();
	divides();
	locks();
	copy(target, source, 0, bytes);
	copy(target, source, 0, bytes);
	__asm__ volatile("");
}

static void allow_writes(int signal)
{
	(void)signal;
	mprotect(target, sizeof(target), PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
	// With a second argument, a fault interrupts the first copy.
	signal(SIGSEGV, allow_writes);
	if (argc > 2)
		mprotect(target + 8192, 4096, PROT_READ);
	all(atol(argv[1]));
	return 0;
}
