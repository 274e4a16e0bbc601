// The translator keeps SIGSEGV open for itself. One that is sent while the program blocks it still
// waits, shows as pending, and can be taken by sigtimedwait or by unblocking it.
//
// build: gcc -g -O1 $SRC -o prog
// calls: on_signal -> leaf = 2
#include "case.h"

LEAF(leaf, 3);
static volatile int seen;

KEEP void on_signal(int number, siginfo_t *info, void *context) {
    leaf();
    seen++;
}

int main(void) {
    sigset_t segv, none, pending;
    sigemptyset(&none);
    sigemptyset(&segv);
    sigaddset(&segv, SIGSEGV);
    handle(SIGSEGV, on_signal, 0);
    sigprocmask(SIG_BLOCK, &segv, NULL);
    raise(SIGSEGV);
    CHECK(!seen && sigpending(&pending) == 0 && sigismember(&pending, SIGSEGV));
    CHECK(sigtimedwait(&segv, NULL, &(struct timespec){5}) == SIGSEGV && !seen);
    raise(SIGSEGV);
    CHECK(sigsuspend(&none) == -1 && seen == 1);
    raise(SIGSEGV);
    sigprocmask(SIG_UNBLOCK, &segv, NULL);
    return seen != 2;
}
