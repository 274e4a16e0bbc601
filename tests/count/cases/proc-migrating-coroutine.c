// One coroutine is resumed by two threads in turn, and its calls carry on from one to the other.
//
// build: gcc -g -O1 -pthread -fno-optimize-sibling-calls $SRC -o prog
// calls: body -> step = 200
// calls: step -> leaf = 399
// inclusive: step -> leaf = 1197
// absent: step'2
#include "case.h"
#include <pthread.h>
#include <ucontext.h>

LEAF(leaf, 3);
static ucontext_t coroutine, resumer;

KEEP void step(void) {
    leaf();
    swapcontext(&coroutine, &resumer);
    leaf();
}

KEEP void body(void) {
    for (;;)
        step();
}

KEEP void *resume(void *unused) {
    swapcontext(&resumer, &coroutine);
    return NULL;
}

int main(void) {
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = map_pages(16, PROT_READ | PROT_WRITE), .ss_size = 16 * PAGE};
    makecontext(&coroutine, body, 0);
    REPEAT(100) {
        pthread_t thread;
        resume(NULL);
        CHECK(pthread_create(&thread, NULL, resume, NULL) == 0 && pthread_join(thread, NULL) == 0);
    }
    return 0;
}
