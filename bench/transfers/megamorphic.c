// One call site with 4,096 targets. An optional argument scales the work.
#include "workload.h"

#define X4(m, p) m(p##0) m(p##1) m(p##2) m(p##3)
#define X16(m, p) X4(m, p##0) X4(m, p##1) X4(m, p##2) X4(m, p##3)
#define X64(m, p) X16(m, p##0) X16(m, p##1) X16(m, p##2) X16(m, p##3)
#define X256(m, p) X64(m, p##0) X64(m, p##1) X64(m, p##2) X64(m, p##3)
#define X1024(m, p) X256(m, p##0) X256(m, p##1) X256(m, p##2) X256(m, p##3)
#define X4096(m, p) X1024(m, p##0) X1024(m, p##1) X1024(m, p##2) X1024(m, p##3)
#define DEFINE(n)                        \
	static unsigned f##n(unsigned x) \
	{                                \
		return x * 3 + n;        \
	}
#define NAME(n) f##n,
X4096(DEFINE, 1)
static unsigned (*table[])(unsigned) = { X4096(NAME, 1) };
int main(int argc, char **argv)
{
	unsigned sum = 0, r = 1;
	for (long i = 0, n = 10000000 * SCALE; i < n; i++) {
		r = r * 1664525 + 1013904223;
		sum = table[r >> 20](sum);
	}
	printf("%u\n", sum);
}
