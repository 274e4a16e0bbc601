// Instrumentation starts deep in a call chain, and still shows the true callers. Then the program
// skips an object of its own accord.
//
// requires: <valgrind/callgrind.h>
// build: gcc -g -O1 -Wl,-z,now $SRC -o prog
// options: --instr-atstart=no
// files: 2
// inclusive: main -> outer >= 1000
// inclusive: outer -> inner >= 1000
// calls: inner -> getppid = 1
// absent: *getpid
#include "case.h"
#include <valgrind/callgrind.h>

#define ADD_OBJ_SKIP 0x43540006
#define ADD_DESC 0x43540007

LEAF(leaf, 1000);

KEEP void inner(void) {
    CALLGRIND_START_INSTRUMENTATION;
    leaf();
    getppid();
    VALGRIND_DO_CLIENT_REQUEST_STMT(ADD_OBJ_SKIP, "libc.so.6", 0, 0, 0, 0);
    getpid();
    VALGRIND_DO_CLIENT_REQUEST_STMT(ADD_DESC, "Note: two\nlines", 0, 0, 0, 0);
    CALLGRIND_DUMP_STATS;
}

KEEP void outer(void) { inner(); }

int main(void) {
    outer();
    return 0;
}
