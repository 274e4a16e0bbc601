// `l` and `p` read all 64 bits, from a register or the stack, and borders can be as wide.
//
// build: gcc -g -O1 $SRC -o prog
// options: --separate-par=wide:1l --separate-par=pointer:1p --separate-par=stacked:7l
// options: --separate-par=sized:1l:5000000000
// calls: main -> wide:p1=5000000000 = 2
// calls: main -> wide:p1=705032704 = 1
// calls: main -> wide:p1=-9223372036854775808 = 1
// calls: main -> wide* = 4
// calls: main -> pointer:p1=0x7f00c0de = 1
// calls: main -> pointer:p1=0xffffffffff600000 = 1
// calls: main -> stacked:p7=-5000000000 = 1
// calls: main -> sized:p1<5000000000 = 2
// calls: main -> sized:p1>4999999999 = 1
#include "case.h"

KEEP void wide(long value) {}
KEEP void pointer(void *value) {}
KEEP void stacked(long a, long b, long c, long d, long e, long f, long seventh) {}
KEEP void sized(long value) {}

int main(void) {
    REPEAT(2)
        wide(5000000000);
    wide(705032704); // the same low half
    wide(INT64_MIN);
    pointer((void *)0x7f00c0de);
    pointer((void *)0xffffffffff600000);
    stacked(1, 2, 3, 4, 5, 6, -5000000000);
    sized(-1);
    sized(4999999999);
    sized(5000000000);
    return 0;
}
