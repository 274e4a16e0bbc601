// Threads keep rewriting their own generated functions, which share pages, under timer signals,
// while the main thread forks. No thread may run stale code, and no call may be lost.
//
// build: gcc -g -O1 -pthread $SRC -o prog
// files: 11
// calls: run -> * = 120000
// inclusive: run -> * = 240000
#include "case.h"
#include <pthread.h>

enum { THREADS = 3,
       PAGES = 200,
       CALLS = 50 };

static unsigned char *pages;

KEEP int run(void *code) { return CALL(code); }
static void on_tick(int number, siginfo_t *info, void *context) {}

static void *rewrite(void *offset) {
    for (int i = 0; i < 4 * PAGES; i++) {
        unsigned char *code = pages + i / 4 * PAGE + (long)offset;
        emit_return(code, i);
        REPEAT(CALLS)
            CHECK(run(code) == i);
    }
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pages = map_pages(PAGES, PROT_READ | PROT_WRITE | PROT_EXEC);
    handle(SIGALRM, on_tick, SA_RESTART);
    tick_every(500);
    for (long i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, rewrite, (void *)(64 * i)) == 0);
    REPEAT(10) {
        pid_t child = fork();
        if (child == 0)
            _exit(0);
        CHECK(exit_code_of(child) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    return 0;
}
