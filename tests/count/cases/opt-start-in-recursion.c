// Instrumentation starts and stops at the bottom of a recursion, whose levels must then be right.
//
// requires: <valgrind/callgrind.h>
// build: gcc -g -O1 -fno-optimize-sibling-calls $SRC -o prog
// options: --instr-atstart=no
// calls: dive -> leaf = 2
// calls: dive'2 -> leaf = 6
// calls: main -> dive = 2
// calls: main -> dive'2 = 0
// inclusive: dive -> dive'2 >= 300
// absent: leaf'2
#include "case.h"
#include <valgrind/callgrind.h>

LEAF(leaf, 100);

KEEP void dive(int depth, int stop) {
    if (depth)
        dive(depth - 1, stop);
    else if (stop)
        CALLGRIND_STOP_INSTRUMENTATION;
    else
        CALLGRIND_START_INSTRUMENTATION;
    leaf();
}

int main(void) {
    dive(3, 0);
    dive(3, 1);
    dive(2, 1);
    CALLGRIND_START_INSTRUMENTATION;
    dive(3, 0);
    return 0;
}
