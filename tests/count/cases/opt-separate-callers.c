// --separate-callers=2 names each function after its two nearest callers.
//
// build: gcc -g -O1 $SRC -o prog
// options: --separate-callers=2
// self: leaf'shared'left = 50
// self: leaf'shared'right = 100
// calls: shared'left'main -> leaf'shared'left = 10
// calls: shared'right'main -> leaf'shared'right = 20
// absent: leaf
#include "case.h"

LEAF(leaf, 5);
KEEP void shared(void) { leaf(); }
KEEP void left(void) { shared(); }
KEEP void right(void) { shared(); }

int main(void) {
    REPEAT(10)
        left();
    REPEAT(20)
        right();
    return 0;
}
