// The kernel writes new code over code that has run, and nested functions run from the stack.
//
// build: gcc -g -O1 -Wl,-z,execstack $SRC -o prog
// calls: run -> * = 40
// calls: * -> add* = 20
#include "case.h"
#include <sys/uio.h>

KEEP int run(void *code) { return CALL(code); }
KEEP int apply(int (*function)(int)) { return function(1); }

KEEP int nested(int base) {
    int add(int value) { return base + value; }
    return apply(add);
}

int main(void) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < 20; i++) {
        unsigned char next[6], *code = map_pages(1, PROT_READ | PROT_WRITE | PROT_EXEC);
        emit_return(code, -1);
        CHECK(run(code) == -1);
        emit_return(next, i);
        CHECK(write(ends[1], next, 6) == 6);
        CHECK((i % 2 ? read(ends[0], code, 6) : readv(ends[0], &(struct iovec){code, 6}, 1)) == 6);
        CHECK(run(code) == i && nested(i) == i + 1);
    }
    return 0;
}
