// longjmp out of a recursion closes every frame that it passes, at that moment.
//
// build: gcc -g -O1 -fno-optimize-sibling-calls $SRC -o prog
// calls: main -> dive = 100
// calls: dive -> dive'2 = 100
// calls: dive'2 -> dive'2 = 1900
// calls: main -> after = 100
// inclusive: main -> after = 700
// absent: after'2
// absent: main'2
#include "case.h"
#include <setjmp.h>

LEAF(after, 7);
static jmp_buf surface;
static volatile int returned;

KEEP void dive(int depth) {
    if (depth == 0)
        longjmp(surface, 1);
    dive(depth - 1);
    returned = 1;
}

int main(void) {
    for (volatile int i = 0; i < 100; i++) {
        if (!setjmp(surface))
            dive(20);
        after();
    }
    return returned;
}
