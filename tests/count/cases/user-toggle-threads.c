// With --collect-scope=process, a region collects the work that it hands to a new thread
// and to one that was already waiting, but not what that thread does before or after.
//
// build: gcc -g -O1 -pthread $SRC -o prog
// options: --toggle-collect=bench --collect-scope=process
// self: in_new_thread = 100000
// self: in_old_thread = 20000
// self: outside = 0
#include "case.h"
#include <pthread.h>

LEAF(in_new_thread, 100);
LEAF(in_old_thread, 20);
LEAF(outside, 3);
static pthread_barrier_t barrier;

static void meet(void) { pthread_barrier_wait(&barrier); }

static void *new_thread(void *unused) {
    REPEAT(1000)
        in_new_thread();
    return NULL;
}

static void *old_thread(void *unused) {
    outside();
    meet();
    meet(); // bench has begun
    REPEAT(1000)
        in_old_thread();
    meet();
    meet(); // bench has ended
    outside();
    return NULL;
}

KEEP void bench(void) {
    pthread_t thread;
    meet();
    CHECK(pthread_create(&thread, NULL, new_thread, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    meet();
}

int main(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&thread, NULL, old_thread, NULL) == 0);
    meet();
    bench();
    meet();
    return pthread_join(thread, NULL);
}
