// Generated code that jumps 6 GiB forward and back again.
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define NEAR 0x200000000
#define FAR 0x380000000

static void put_code(uintptr_t address, const char *code, size_t size)
{
	memcpy(mmap((void *)address, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
	       code, size);
}

int main(void)
{
	put_code(NEAR, "\xff\xe7\xc3", 3); // jmp rdi; ret
	put_code(FAR, "\xff\xe6", 2);	   // jmp rsi
	for (int i = 0; i < 5; i++)
		((void (*)(uintptr_t, uintptr_t))NEAR)(FAR, NEAR + 2);
	return 0;
}
