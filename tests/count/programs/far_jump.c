// Code that jumps 6 GiB forward and back again, within one file. The test places the two sections.
__asm__(".section .near, \"ax\"\n"
	"	jmp *%rdi\n"
	"	ret\n"
	".section .far, \"ax\"\n"
	"	jmp *%rsi\n"
	".text");

#define NEAR 0x200000000
#define FAR 0x380000000
#define EXIT 60

void start(void)
{
	for (int i = 0; i < 5; i++)
		((void (*)(long, long))NEAR)(FAR, NEAR + 2);
	__asm__ volatile("syscall" : : "a"(EXIT), "D"(0));
}
