// Code inlined from a header gets both a cfni= marker and the header's file and
// line (DWARF 4, gcc), and the host's file is restored after it.
//
// build: gcc -gdwarf-4 -O2 $SRC -o prog
// options: --read-inline-info=yes
// inlined: from_header in host = 50
// inlined: * in host = 50
// line: header.h:10 in host = 50
// line: host.c:21 in host = 20
// line: host.c:23 in host = 70
#include "case.h"

#line 10 "header.h"
__attribute__((always_inline)) static inline void from_header(void) { NOPS(5); }

#line 20 "host.c"
KEEP void host(void) {
    NOPS(2);
    from_header();
    NOPS(7);
}

int main(void) {
    REPEAT(10)
        host();
    return 0;
}
