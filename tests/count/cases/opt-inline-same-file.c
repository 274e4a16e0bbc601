// cfni= marks inlined code from the same file (DWARF 5, gcc). The cost stays in
// the host's self cost, and the marker ends where the inlined code does.
//
// build: gcc -gdwarf-5 -O2 $SRC -o prog
// options: --read-inline-info=yes
// inlined: first in host = 60
// inlined: second in host = 50
// inlined: * in host = 110
// calls: main -> host = 10
// calls: host -> * = 0
#include "case.h"

__attribute__((always_inline)) static inline void first(void) { NOPS(3); }
__attribute__((always_inline)) static inline void second(void) { NOPS(5); }

KEEP void host(void) {
    NOPS(1);
    first();
    second();
    NOPS(7);
    first();
    NOPS(1);
}

int main(void) {
    REPEAT(10)
        host();
    return 0;
}
