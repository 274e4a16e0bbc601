// Threads run through calls that become hot meanwhile: direct, recursive, in tail position and
// through a pointer. A timer interrupts them, and one of the callees jumps out now and then.
//
// build: gcc -g -O2 -pthread -U_FORTIFY_SOURCE $SRC -o prog
// calls: work -> choose = 240000
// calls: choose -> even = 120000
// calls: choose -> odd = 120000
// calls: even -> leaf = 120000
// inclusive: even -> leaf = 600000
// calls: odd -> descend = 120000
// calls: descend -> descend'2 = 120000
// calls: descend'2 -> descend'2 = 240000
// calls: descend'2 -> leaf = 118800
// self: leaf = 1194000
#include "case.h"

#include <pthread.h>
#include <setjmp.h>

#define THREADS 4
#define ROUNDS 60000

LEAF(leaf, 5);

static __thread jmp_buf way_out;
static __thread volatile int round_number;

KEEP static void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else if (round_number % 200 == 1)
        _longjmp(way_out, 1);
    else
        leaf();
    __asm__ volatile("");
}

KEEP static void even(void) {
    leaf();
}

KEEP static void odd(void) {
    descend(3);
}

static void (*volatile const choices[])(void) = {even, odd};

KEEP static void choose(void) {
    choices[round_number % 2]();
    __asm__ volatile("");
}

KEEP static void *work(void *unused) {
    for (round_number = 0; round_number < ROUNDS; round_number++)
        if (!_setjmp(way_out))
            choose();
    return unused;
}

static void on_tick(int number) {
    (void)number;
}

int main(void) {
    signal(SIGALRM, on_tick);
    tick_every(500);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_create(&threads[i], NULL, work, NULL));
    for (int i = 0; i < THREADS; i++)
        CHECK(!pthread_join(threads[i], NULL));
}
