// Strings are cut at 64 bytes, escaped, and may be bad pointers. The split function's callees know
// it by its split name, and its recursion keeps its levels.
//
// build: gcc -g -O1 $SRC -o prog
// options: --separate-par=named:1s --separate-par=down:1 --separate-callers1=leaf
// calls: main -> named:p1="abc" = 2
// calls: main -> named:p1="a\x0a\xff" = 1
// calls: main -> named:p1=? = 2
// calls: main -> named:p1="0123456789012345678901234567890123456789012345678901234567890123" = 2
// calls: named:p1="abc" -> leaf'named:p1="abc" = 2
// calls: down:p1=2 -> down:p1=1'2 = 1
#include "case.h"

#define LONG "0123456789012345678901234567890123456789012345678901234567890123"

LEAF(leaf, 3);
KEEP void named(const char *name) { leaf(); }
KEEP int down(int n) { return n ? down(n - 1) + 1 : 0; }

int main(void) {
    const char *names[] = {"abc", strdup("abc"), "a\n\xff", NULL, (char *)16, LONG "x", LONG "y"};
    for (int i = 0; i < 7; i++)
        named(names[i]);
    return down(2) != 2;
}
