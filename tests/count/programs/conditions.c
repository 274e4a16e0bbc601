// Prints which way each conditional branch goes for all values of the flags. Both ways overwrite
// the flags at once, so that a probe may change them as long as the condition stays.
#include <stdio.h>

#define ARITHMETIC_FLAGS 0x8c5 // Without the auxiliary carry, which no branch reads.

#define TRY(condition)                                                                             \
	for (long flags = ARITHMETIC_FLAGS, taken; flags;                                          \
	     flags = (flags - 1) & ARITHMETIC_FLAGS) {                                             \
		__asm__("xor %0, %0; push %1; popf; j" #condition " 1f; sub $1, %0; 1: add $1, %0" \
			: "=&r"(taken)                                                             \
			: "r"(flags)                                                               \
			: "cc");                                                                   \
		putchar('0' + taken);                                                              \
	}

#define TRY_BOTH(condition) TRY(condition) TRY(n##condition)

int main(void)
{
	TRY_BOTH(o);
	TRY_BOTH(b);
	TRY_BOTH(e);
	TRY_BOTH(be);
	TRY_BOTH(s);
	TRY_BOTH(p);
	TRY_BOTH(l);
	TRY_BOTH(le);
}
