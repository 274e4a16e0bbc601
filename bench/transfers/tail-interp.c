// An interpreter whose 64 handlers tail-call each other (needs -O2). An optional argument scales
// the work.
#include "workload.h"

// clang-format off
#define X4(m, p) m(p##0) m(p##1) m(p##2) m(p##3)
#define X16(m, p) X4(m, p##0) X4(m, p##1) X4(m, p##2) X4(m, p##3)
// clang-format on
typedef unsigned Op(const unsigned char *pc, unsigned acc, long fuel);
static Op *table[256];
static unsigned char code[257];
#define DEFINE(n)                                                               \
	static unsigned op##n(const unsigned char *pc, unsigned acc, long fuel) \
	{                                                                       \
		if (!fuel)                                                      \
			return acc;                                             \
		if (pc == code + 256)                                           \
			pc = code;                                              \
		return table[*pc](pc + 1, acc * 3 + n, fuel - 1);               \
	}
#define NAME(n) op##n,
// clang-format off
X16(DEFINE, 1) X16(DEFINE, 2) X16(DEFINE, 3) X16(DEFINE, 4)
static Op *table[256] = {X16(NAME, 1) X16(NAME, 2) X16(NAME, 3) X16(NAME, 4)};
// clang-format on
int main(int argc, char **argv)
{
	unsigned r = 1;
	for (int i = 0; i < 256; i++)
		code[i] = (r = r * 1664525 + 1013904223) >> 26;
	printf("%u\n", table[0](code, 0, 30000000 * SCALE));
}
