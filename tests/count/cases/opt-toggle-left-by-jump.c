// A region ends when longjmp leaves it, and a signal handler that interrupts it is not part of it.
//
// build: gcc -g -O1 $SRC -o prog
// options: --toggle-collect=measured
// self: inside = 60
// self: outside = 0
// calls: main -> measured = 10
#include "case.h"
#include <setjmp.h>

LEAF(inside, 3);
LEAF(outside, 5);
static jmp_buf out;

KEEP void on_signal(int number, siginfo_t *info, void *context) { outside(); }

KEEP void measured(void) {
    inside();
    raise(SIGUSR1);
    inside();
    longjmp(out, 1);
}

int main(void) {
    handle(SIGUSR1, on_signal, 0);
    for (volatile int i = 0; i < 10; i++) {
        if (!setjmp(out))
            measured();
        outside();
    }
    return 0;
}
